"""The errors that users are meant to read."""

from collections.abc import Iterable
from dataclasses import dataclass

from omopmap.redaction import redact


class OmopmapError(Exception):
    """A failure whose message says what went wrong and what to do. Commands exit 2 on it.

    The message is redacted, so it is safe to print, log or store.
    """

    def __str__(self) -> str:
        return redact(super().__str__())


@dataclass(frozen=True, slots=True)
class Fault:
    """One thing wrong in a user's file. It never quotes a cell that may be a patient's value."""

    file: str
    problem: str
    remedy: str
    row: int | None = None
    sheet: str = ""

    def __str__(self) -> str:
        place = self.file
        if self.sheet:
            place += f", sheet {self.sheet!r}"
        if self.row is not None:
            place += f", row {self.row}"
        return redact(f"{place}: {self.problem} {self.remedy}")


class InputError(OmopmapError):
    """All the faults of an input, reported together."""

    def __init__(self, faults: Iterable[Fault]) -> None:
        self.faults = tuple(faults)
        super().__init__(self.faults)

    def __str__(self) -> str:
        return "\n".join(map(str, self.faults))


class UnknownSourceError(OmopmapError):
    """No source has that name."""


class ArchivedError(OmopmapError):
    """The source is archived, so it cannot be changed."""


class NoWorkspaceError(OmopmapError):
    """The folder holds no workspace."""


class StoreError(OmopmapError):
    """The workspace could not be read or written. It is as it was before the attempt."""


class NotScoredError(OmopmapError):
    """The source has not been run since it was added."""
