"""Validating a table: in this process, or in one that was started ahead of time."""

import pickle
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import IO, Any

from omopmap_expectations.findings import Finding, ValidationRequest

_pipes: ContextVar[tuple[IO[bytes], IO[bytes]] | None] = ContextVar("pipes", default=None)


def validate(request: ValidationRequest) -> list[Finding]:
    """The expectations that the table fails, in the suite's order."""
    if pipes := _pipes.get():
        requests, answers = pipes
        pickle.dump(request, requests)
        requests.flush()
        findings: list[Finding] = pickle.load(answers)
        return findings
    from omopmap_expectations.engine import run_suite

    return run_suite(request)


@contextmanager
def validating_in_parallel() -> Iterator[None]:
    """Import Great Expectations in a second process while the block works, and validate there.

    This is for a short command, which would spend most of its time on that import.
    """
    if "great_expectations" in sys.modules:
        yield
        return
    command = [sys.executable, "-P", "-m", "omopmap_expectations.worker"]
    # Its own session keeps Ctrl-C from reaching it. It ends when its input closes.
    worker: Any = subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
    )
    with worker:
        token = _pipes.set((worker.stdin, worker.stdout))
        try:
            yield
        finally:
            _pipes.reset(token)
            worker.kill()
