"""Unattended work on many sources. A failure is saved as findings, and the rest carry on."""

import logging
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from omopmap.errors import OmopmapError, StoreError
from omopmap.store.findings import recording, set_findings
from omopmap.store.workspace import Workspace, open_workspace

_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Outcome:
    """The names that a batch changed, and those that failed, whose findings say why."""

    changed: tuple[str, ...]
    stopped: tuple[str, ...]


def attempt_each(
    workspace: Workspace, stage: str, names: Iterable[str], work: Callable[[str], object]
) -> Outcome:
    """Call `work` on each name, and return which names changed and which failed.

    `work` returns a false value if it changed nothing, and saves the findings of the errors that it
    expects. A failure of the store ends the batch.
    """
    changed, stopped = [], []
    for name in names:
        try:
            if work(name):
                changed.append(name)
            set_findings(workspace, name, stage, [])
        except StoreError:
            raise
        except OmopmapError as error:
            _log.error("%s: %s", name, error)
            stopped.append(name)
        except Exception as error:
            set_findings(workspace, name, stage, [log_crash(name, error)])
            stopped.append(name)
    return Outcome(tuple(changed), tuple(stopped))


@contextmanager
def unattended(job: str, stage: str, *expected: type[Exception]) -> Iterator[Workspace]:
    """Open the workspace, and save any error in the block as the findings of `job`.

    Exceptions of the `expected` types are no failure.
    """
    workspace = open_workspace()
    try:
        with recording(workspace, job, stage):
            yield workspace
    except Exception as error:
        if not isinstance(error, (OmopmapError, *expected)):
            set_findings(workspace, job, stage, [_crash_line(error)])
        raise


def log_crash(name: str, error: Exception) -> str:
    """Log the type and the stack of an unexpected error, and return a line for users.

    Its message is left out: it could quote a password or a patient's value, in any form.
    """
    crash = _crash_line(error)
    _log.error("%s: %s\n%s", name, crash, "".join(traceback.format_tb(error.__traceback__)))
    return crash


def _crash_line(error: Exception) -> str:
    return f"omopmap failed with {type(error).__name__}. The log says where."
