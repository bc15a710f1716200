"""A stand-in for an OpenAI-compatible server, on loopback."""

import json
import re
import ssl
import subprocess
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "sk-0123456789abcdef"


def asked(body):
    """The table and the columns that a request asks about."""
    text = json.loads(body)["messages"][1]["content"]
    table = re.search(r'^Table "(.*)"$', text, re.MULTILINE)[1]
    return table, re.findall(r'^"(.*?)"', text.rpartition("Columns to answer")[2], re.MULTILINE)


def completion(text, finish="stop"):
    choice = {"message": {"role": "assistant", "content": text}, "finish_reason": finish}
    return json.dumps({"choices": [choice]}).encode()


def answering(beliefs, about="A table."):
    """Answer by `beliefs`, which give each `table.column` the probability of some fields."""

    def respond(request):
        table, names = asked(request.body)
        fields = (beliefs.get(f"{table}.{name}", {}).items() for name in names)
        columns = [
            {"name": name, "fields": [f"{field} {min(round(100 * p), 99)}" for field, p in own]}
            for name, own in zip(names, fields, strict=True)
        ]
        request.reply(completion(json.dumps({"about": about, "columns": columns})))

    return respond


class _Request(BaseHTTPRequestHandler):
    def do_POST(self):
        self.body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.requests.append(self)
        with suppress(ConnectionError):
            self.server.respond(self)

    def reply(self, content=b"", status=200, **headers):
        self.send_response(status)
        for name, value in ({"Content_Length": len(content)} | headers).items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments):
        pass


def self_signed(folder):
    """A new file with a certificate for loopback, and its key."""
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=a"
        " -addext subjectAltName=IP:127.0.0.1 -keyout server.pem -out server.pem"
    )
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return folder / "server.pem"


@contextmanager
def mock_server(respond, certificate=None):
    """A server with its `url`, the `requests` that it got, and a `respond` that may be changed."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Request) as server:
        server.respond, server.requests, server.ended = respond, [], threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            server.socket = context.wrap_socket(server.socket, server_side=True)
            server.url = server.url.replace("http", "https")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.ended.set()
            server.shutdown()
