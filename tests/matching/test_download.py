"""The encoder's first download, on a network that gets in its way."""

import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.conftest import ROOT

# Without the client's pauses between its tries.
PROGRAM = """
import time
time.sleep = lambda seconds: None
from omopmap.cli.app import main
main()
"""


class Obstacle(BaseHTTPRequestHandler):
    """A proxy that wants a password, and a hub whose downloads break off."""

    def do_CONNECT(self):
        self.send_error(407)

    def do_HEAD(self):
        self.send_response(200)
        for header in {"Content-Length": "9999", "ETag": "a", "X-Repo-Commit": "0" * 40}.items():
            self.send_header(*header)
        self.end_headers()

    do_GET = do_HEAD  # noqa: N815

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def address():
    with ThreadingHTTPServer(("127.0.0.1", 0), Obstacle) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize(
    "variables",
    [
        {"HF_ENDPOINT": "https://{}", "https_proxy": "http://user:s3cret@{}"},
        {"HF_ENDPOINT": "http://{}"},
        {"HF_ENDPOINT": "https://{}", "all_proxy": "socks5://user:s3cret@{}"},
    ],
    ids=["407", "cut", "SOCKS"],
)
def test_it_ends_in_a_few_lines_that_say_how_to_do_without(tmp_path, address, variables):
    unset = ("omopmap_", "hf_", "http_proxy", "https_proxy", "all_proxy", "no_proxy")
    own = {name: value for name, value in os.environ.items() if not name.lower().startswith(unset)}
    own |= {name: value.format(address) for name, value in variables.items()}
    own |= {"HF_HOME": str(tmp_path / "hub"), "OMOPMAP_CACHE": str(tmp_path / "cache")}
    arguments = "suggest", ROOT / "examples" / "dictionary.csv", "--out", tmp_path / "out"
    command = [sys.executable, "-c", PROGRAM, *arguments]
    done = subprocess.run(command, env=own, capture_output=True, text=True)
    assert done.returncode == 2
    assert "set OMOPMAP_ENCODERS=DIR" in done.stderr.splitlines()[-1]
    assert len(done.stderr.splitlines()) < 20
    assert "s3cret" not in done.stderr
