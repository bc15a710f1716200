"""nginx on loopback, with the configuration that the manual gives."""

import os
import shutil
import ssl
import subprocess
from contextlib import contextmanager

import pytest

from tests.conftest import ROOT

PREFIX = "/omopmap"
_MAIN = """
daemon off;
master_process off;
pid nginx.pid;
events {}
http {
    access_log off;
    client_body_temp_path body;
    fastcgi_temp_path other;
    proxy_temp_path other;
    scgi_temp_path other;
    uwsgi_temp_path other;
    include omopmap.conf;
}
"""


@contextmanager
def nginx(folder, port, upstream_port):
    """Proxy `port` to Airflow's. Yields a TLS context that trusts its certificate."""
    if not (program := shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")):
        pytest.skip("needs nginx on PATH or in /usr/sbin")
    folder.mkdir()
    request = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=a"
        " -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out certificate.pem"
    )
    subprocess.run(request.split(), cwd=folder, check=True, capture_output=True)
    site = (ROOT / "docker" / "nginx.conf").read_text()
    for shipped, own in {
        "listen 443 ": f"listen 127.0.0.1:{port} ",
        "127.0.0.1:8080;": f"127.0.0.1:{upstream_port};",
        "/etc/ssl/omopmap/": f"{folder}/",
    }.items():
        assert shipped in site
        site = site.replace(shipped, own)
    (folder / "omopmap.conf").write_text(site)
    (folder / "nginx.conf").write_text(_MAIN)
    command = [program, "-p", folder, "-c", folder / "nginx.conf", "-e", folder / "error.log"]
    with subprocess.Popen(command) as server:
        try:
            yield ssl.create_default_context(cafile=folder / "certificate.pem")
        finally:
            server.terminate()
