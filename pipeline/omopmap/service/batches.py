"""Going through several sources, so that one that fails stops no other."""

import logging
import traceback
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from omopmap.errors import OmopmapError, StoreError
from omopmap.store.findings import set_findings
from omopmap.store.workspace import Workspace

_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Outcome:
    changed: tuple[str, ...]
    stopped: tuple[str, ...]
    """The reasons are in their findings."""


def attempt_each(
    workspace: Workspace, stage: str, names: Iterable[str], work: Callable[[str], object]
) -> Outcome:
    """Call `work`, which returns a false value where it changed nothing, on each name.

    `work` keeps the findings of the errors that it expects. A failure of the store ends the batch.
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
            # Not the error's own message, which could quote a patient's value.
            crash = f"omopmap failed with {type(error).__name__}. The task's log says where."
            _log.error("%s: %s\n%s", name, crash, "".join(traceback.format_tb(error.__traceback__)))
            set_findings(workspace, name, stage, [crash])
            stopped.append(name)
    return Outcome(tuple(changed), tuple(stopped))
