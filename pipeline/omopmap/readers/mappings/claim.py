"""What a file says about one pair, before its names are checked."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import TypedDict, TypeVar

from omopmap.readers.listing import Findings
from omopmap.schema.mapping import Kind, Status

T = TypeVar("T")
DETAILS = ("status", "kind", "probability", "group", "logic", "comment", "decided_by", "decided_at")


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
    """`texts` has those of `DETAILS` that the file gives. An empty status is not a decision."""

    def parsed(name: str, parse: Callable[[str], T], remedy: str) -> T | None:
        try:
            return parse(texts[name]) if texts.get(name) else None
        except ValueError:
            findings.fault(
                f"The {name.replace('_', ' ')} cell is not understood.", remedy, row, sheet
            )
            return None

    status = parsed("status", lambda text: Status(text.lower()), _one_of(Status))
    kind = parsed("kind", lambda text: Kind(text.lower()), _one_of(Kind))
    details = Details(
        probability=parsed("probability", _probability, "Give a number from 0 to 1, or nothing."),
        group=texts.get("group", ""),
        logic=texts.get("logic", ""),
        comment=texts.get("comment", ""),
        decided_by=texts.get("decided_by", ""),
        decided_at=parsed("decided_at", datetime.fromisoformat, "Write it as 2030-12-31 14:00."),
    )
    unstated = Status.PROPOSED if "status" in texts else Status.REVIEWED
    return Claim(source, target, status or unstated, kind, details, row, sheet)


def _probability(text: str) -> float:
    number = float(text.removesuffix("%").replace(",", ".")) / (100 if text.endswith("%") else 1)
    if not 0 <= number <= 1:
        raise ValueError
    return number


def _one_of(choices: type[Status] | type[Kind]) -> str:
    return f"Use one of {', '.join(choices)}."
