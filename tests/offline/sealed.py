"""Running programs where nothing can leave, and seeing what tried to.

Each runs in Linux namespaces of its own, with loopback as its only network and an empty home
folder. strace records its sockets, so native code is seen as well as Python.
"""

import ipaddress
import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

OTHER_ADDRESS = "192.0.2.1"
"""Given to the namespace's own interface, to stand in for another machine."""

_PATH = os.pathsep.join([str(Path(sys.executable).parent), os.defpath, "/usr/sbin", "/sbin"])
_UNSHARE = "unshare --map-root-user --net --mount --pid --mount-proc --kill-child"
_RESOLVER = {
    "hosts": "127.0.0.1 localhost\n",
    "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
    "resolv.conf": "nameserver 127.0.0.1\n",
}
# Hiding nscd's socket stops the machine's name cache from looking names up for the program.
_SEAL = f"""
ip link set lo up
ip address add {OTHER_ADDRESS}/32 dev lo
for file in {" ".join(_RESOLVER)}; do mount --bind "$0/$file" "/etc/$file"; done
if [ -d /run/nscd ]; then mount -t tmpfs none /run/nscd; fi
exec strace --follow-forks --seccomp-bpf --string-limit 100 --output "$0/trace" \
  --trace connect,sendto,sendmsg,sendmmsg "$@"
"""
_ADDRESS = re.compile(r'port=htons\((\d+)\).*?(?:inet_addr\(|AF_INET6, )"([^"]+)"')
_DNS_QUESTION = re.compile(r'\\1[^"]{1,3}\\0\\1\\0\\0\\0\\0\\0\\[01](\\.*?)\\0\\0')


@dataclass(frozen=True)
class Sealed:
    folder: Path
    process: subprocess.Popen

    def wait(self):
        """What the program printed, once it and all that it started have ended well."""
        status, printed = self.process.wait(), (self.folder / "printed").read_text()
        assert status == 0, printed[-5000:]
        return printed

    def contacts(self):
        """The names that it looked up, and the other machines that it tried to reach."""
        self.wait()
        trace = (self.folder / "trace").read_text()
        found = {
            "a name server" if port == "53" else address
            for port, address in _ADDRESS.findall(trace)
            if port == "53" or not ipaddress.ip_address(address).is_loopback
        }
        if "a name server" in found:
            names = _DNS_QUESTION.findall(trace)
            found |= {re.sub(r"\\(\d+|.)", ".", name).strip(".") for name in names}
        return found

    def strays(self, *expected):
        """The files that it left in its home and temporary folder, outside `expected`."""
        self.wait()
        files = (f for top in ("home", "tmp") for f in (self.folder / top).rglob("*"))
        left = (file.relative_to(self.folder) for file in files if file.is_file())
        return {str(file) for file in left if not any(map(file.is_relative_to, expected))}


def require_namespaces():
    """Skip the test where programs cannot be sealed."""
    if missing := [
        tool for tool in ("unshare", "ip", "strace") if not shutil.which(tool, path=_PATH)
    ]:
        pytest.skip(f"needs {', '.join(missing)}")
    command = [*_UNSHARE.split(), "strace", "--output", os.devnull, "ip", "link", "set", "lo", "up"]
    tried = subprocess.run(command, env={"PATH": _PATH}, capture_output=True, text=True)
    if tried.returncode:
        pytest.skip(f"needs user namespaces and ptrace: {tried.stderr.strip()}")


@contextmanager
def sealed(folder, command, **variables):
    """Start `command` in `folder`/home. Of this process's variables it gets only PYTHONPATH.

    Others could hide telemetry: some libraries send none under pytest or in CI.
    """
    home, temporary = folder / "home", folder / "tmp"
    home.mkdir()
    temporary.mkdir()
    for name, content in _RESOLVER.items():
        (folder / name).write_text(content)
    variables |= {"HOME": str(home), "TMPDIR": str(temporary), "PATH": _PATH, "LANG": "C.UTF-8"}
    variables["PYTHONPATH"] = os.environ.get("PYTHONPATH", "")
    with (
        (folder / "printed").open("w") as printed,
        subprocess.Popen(
            [*_UNSHARE.split(), "sh", "-ec", _SEAL, folder, *command],
            cwd=home,
            env=variables,
            stdin=subprocess.DEVNULL,
            stdout=printed,
            stderr=subprocess.STDOUT,
        ) as process,
    ):
        try:
            yield Sealed(folder, process)
        finally:
            process.kill()
