"""A pair as a mapping file gives it, before its names are checked."""

import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypeVar

from omopmap.readers.listing import Faults
from omopmap.readers.sheets.grid import MISSING
from omopmap.readers.sheets.header_words import plain
from omopmap.schema.mapping import DETAILS, Kind, Status

T = TypeVar("T")
_YES_OR_NO = {
    **dict.fromkeys(("yes", "y", "true", "1", "x"), True),
    **dict.fromkeys(("no", "n", "false", "0"), False),
}


@dataclass(frozen=True, slots=True)
class RawPair:
    """One row of a mapping file, with its names as the file spells them."""

    source: tuple[str, str]
    target: tuple[str, str]
    status: Status
    kind: Kind | None
    details: Mapping[str, Any]
    """The pair's other details, by their names in `Pair`."""
    row: int | None = None
    sheet: str = ""
    untyped: bool = False
    """Whether the file has no place for an expression, so `logic` may hold one."""


def parse_raw_pair(
    findings: Faults,
    source: tuple[str, str],
    target: tuple[str, str],
    texts: Mapping[str, str],
    row: int | None = None,
    sheet: str = "",
) -> RawPair:
    """Build a raw pair from `texts`: the attributes that the file gives, as text.

    With no status column the pair is `reviewed`, and with an empty status it is `proposed`. A
    status that is not understood is a fault.
    """

    def parsed(name: str, parse: Callable[[str], T], remedy: str) -> T | None:
        try:
            return parse(texts[name]) if texts.get(name, "") not in {"", "N/A", *MISSING} else None
        except ValueError:
            findings.fault(
                f"The {name.replace('_', ' ')} cell is not understood.", remedy, row, sheet
            )
            return None

    kind = parsed("kind", lambda text: Kind(text.lower()), f"Use one of {', '.join(Kind)}.")
    details: dict[str, Any] = dict(
        {name: texts.get(name, "") for name in (*DETAILS, "decided_by")},
        probability=parsed("probability", _probability, "Give a number from 0 to 1, or nothing."),
        decided_at=parsed("decided_at", datetime.fromisoformat, "Write it as 2030-12-31 14:00."),
        by_domain=bool(parsed("by_domain", _yes_or_no, "Write yes or no, or leave it empty.")),
    )
    remedy = "Write reviewed to accept the pair, rejected to rule it out, or proposed for a guess."
    status = parsed("status", lambda text: Status(plain(text)), remedy)
    unstated = Status.PROPOSED if "status" in texts else Status.REVIEWED
    return RawPair(
        source, target, status or unstated, kind, details, row, sheet, "expression" not in texts
    )


def _yes_or_no(text: str) -> bool:
    if text.lower() not in _YES_OR_NO:
        raise ValueError
    return _YES_OR_NO[text.lower()]


def _probability(text: str) -> float:
    text = unicodedata.normalize("NFKC", text)
    number = float(text.removesuffix("%").replace(",", ".")) / (100 if text.endswith("%") else 1)
    if not 0 <= number <= 1:
        raise ValueError
    return number
