"""What a file says about one pair, before its names are checked."""

import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import TypedDict, TypeVar

from omopmap.readers.listing import Findings
from omopmap.readers.sheets.grid import MISSING
from omopmap.readers.sheets.vocabulary import plain
from omopmap.schema.mapping import Kind, Status

T = TypeVar("T")
DETAILS = ("status", "kind", "probability", "group", "logic", "comment", "decided_by", "decided_at")
_STATUSES = {status.value: status for status in Status} | {"rejected": Status.DISPUTED}


class Details(TypedDict):
    probability: float | None
    group: str
    logic: str
    comment: str
    decided_by: str
    decided_at: datetime | None


@dataclass(frozen=True, slots=True)
class Claim:
    source: tuple[str, str]
    target: tuple[str, str]
    status: Status
    kind: Kind | None
    details: Details
    row: int | None = None
    sheet: str = ""


def parse_claim(
    findings: Findings,
    source: tuple[str, str],
    target: tuple[str, str],
    texts: Mapping[str, str],
    row: int | None = None,
    sheet: str = "",
) -> Claim:
    """`texts` has those of `DETAILS` that the file gives.

    Without a status, a claim is `reviewed`. A status that is empty or not ours is no decision.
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
    details = Details(
        probability=parsed("probability", _probability, "Give a number from 0 to 1, or nothing."),
        group=texts.get("group", ""),
        logic=texts.get("logic", ""),
        comment=texts.get("comment", ""),
        decided_by=texts.get("decided_by", ""),
        decided_at=parsed("decided_at", datetime.fromisoformat, "Write it as 2030-12-31 14:00."),
    )
    status = _STATUSES.get(plain(texts.get("status", Status.REVIEWED)), Status.PROPOSED)
    return Claim(source, target, status, kind, details, row, sheet)


def _probability(text: str) -> float:
    text = unicodedata.normalize("NFKC", text)
    number = float(text.removesuffix("%").replace(",", ".")) / (100 if text.endswith("%") else 1)
    if not 0 <= number <= 1:
        raise ValueError
    return number
