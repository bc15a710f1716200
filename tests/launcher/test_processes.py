import os

import psutil
import pytest

from omopmap.errors import OmopmapError
from omopmap.launcher.processes import Children
from tests.services import eventually

# As an Airflow task does, the grandchild leaves the process group. It also ignores SIGTERM.
STUBBORN = """
import os, signal, time
if not os.fork():
    os.setpgid(0, 0)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    print(os.getpid(), flush=True)
time.sleep(600)
"""


@pytest.fixture
def children(tmp_path):
    (tmp_path / "stubborn.py").write_text(STUBBORN)
    with Children(os.environ | {"PYTHONPATH": str(tmp_path)}, tmp_path / "logs") as children:
        yield children


def test_stopping_a_child_ends_its_orphans_too(children):
    child = children.start("stubborn", ["stubborn"])
    grandchild = psutil.Process(int(eventually(child.log.read_text)))
    children.stop(child, grace=0.2)
    assert child.process.returncode == -15
    assert not grandchild.is_running() or grandchild.status() == psutil.STATUS_ZOMBIE


def test_a_child_that_ends_is_reported_with_the_end_of_its_log(children):
    children.start("server", ["no_such_module"]).process.wait()
    with pytest.raises(OmopmapError, match=r"(?s)server ended with status 1.*no_such_module"):
        children.check()
