"""Child processes that are stopped with their parent, along with their own children."""

import logging
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from omopmap.errors import OmopmapError

_GRACE_SECONDS = 8
_LOG_LINES = 15

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Child:
    name: str
    process: subprocess.Popen[bytes]
    log: Path

    def failure(self) -> OmopmapError:
        last = self.log.read_text(errors="replace").splitlines()[-_LOG_LINES:]
        heading = f"{self.name} ended with status {self.process.returncode}. {self.log} ends:"
        return OmopmapError("\n".join([heading, *last]))


class Children:
    """A set of child processes that are stopped together.

    Each gets its own session, by which its descendants are found: Airflow's tasks change their
    process group, but not their session.
    """

    def __init__(self, environment: Mapping[str, str], logs: Path) -> None:
        self._environment = environment
        self._logs = logs
        self._running: list[Child] = []

    def __enter__(self) -> "Children":
        self._logs.mkdir(parents=True, exist_ok=True)
        return self

    def __exit__(self, *_: object) -> None:
        with _handling_stop_signals(signal.SIG_IGN):
            self.stop(*self._running)

    def start(self, name: str, module: Sequence[str]) -> Child:
        """Run `python -m` on `module` and its arguments, with its output in `name`.log."""
        log = self._logs / f"{name}.log"
        with log.open("wb") as output:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", *module],
                env=self._environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        _log.info("Started %s as process %d. Its log is %s", name, process.pid, log)
        self._running.append(Child(name, process, log))
        return self._running[-1]

    def run(self, name: str, module: Sequence[str]) -> Child:
        """Start a child and wait for its end."""
        child = self.start(name, module)
        child.process.wait()
        self.stop(child)
        return child

    def check(self) -> None:
        """Raise if any child has ended."""
        for child in self._running:
            if child.process.poll() is not None:
                raise child.failure()

    def stop(self, *children: Child, grace: float = _GRACE_SECONDS) -> None:
        """Ask the children and their descendants to end, and kill what is left after `grace`."""
        sessions = {child.process.pid for child in children}
        deadline = time.monotonic() + grace
        if grace:
            _send(_members(sessions), signal.SIGTERM)
        while members := _members(sessions):
            if time.monotonic() >= deadline:
                _send(members, signal.SIGKILL)
            time.sleep(0.1)
        for child in children:
            _log.info("%s ended with status %d", child.name, child.process.wait())
            self._running.remove(child)


@contextmanager
def interruptible() -> Iterator[None]:
    """Make SIGTERM and a closed terminal raise KeyboardInterrupt, as Ctrl-C does."""
    with _handling_stop_signals(signal.default_int_handler):
        yield


@contextmanager
def _handling_stop_signals(handler: "signal._HANDLER") -> Iterator[None]:
    stops = [signal.SIGINT, signal.SIGTERM]
    # Nohup ignores SIGHUP, and that must stay so.
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        stops.append(signal.SIGHUP)
    before = {number: signal.signal(number, handler) for number in stops}
    try:
        yield
    finally:
        for number, previous in before.items():
            signal.signal(number, previous)


def _members(sessions: set[int]) -> list[psutil.Process]:
    members = []
    for process in psutil.process_iter():
        with suppress(OSError, psutil.Error):
            if os.getsid(process.pid) in sessions and process.status() != psutil.STATUS_ZOMBIE:
                members.append(process)
    return members


def _send(processes: Sequence[psutil.Process], number: signal.Signals) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)
