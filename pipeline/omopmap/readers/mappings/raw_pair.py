"""A pair as a mapping file gives it, before its names are checked."""

import re
import unicodedata
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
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
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_NAMED_MONTH = re.compile(
    r"^(?P<first>\d\d?)[ -](?P<after>[a-z]{3})[a-z]*[ -]|"
    r"^(?P<before>[a-z]{3})[a-z]* (?P<second>\d\d?),? ",
    re.IGNORECASE,
)
_SAVED_TIME = re.compile(
    r"(\d{4}|\d\d?)([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d?)"
    r"(?:,?\s+(\d\d?)[:.](\d\d)(?:[:.](\d\d))?\s?([AaPp][Mm])?)?"
)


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
    times = parsed("decided_at", possible_times, "Write it as 2030-12-31 14:00.") or []
    if len(times) > 1:
        findings.note(
            "left out each decided_at that could have its day or its month first; to keep them, "
            "write them as 2030-12-31 14:00"
        )
    details: dict[str, Any] = dict(
        {name: texts.get(name, "") for name in (*DETAILS, "decided_by")},
        probability=parsed("probability", _probability, "Give a number from 0 to 1, or nothing."),
        decided_at=times[0] if len(times) == 1 else None,
        by_domain=bool(parsed("by_domain", _yes_or_no, "Write yes or no, or leave it empty.")),
    )
    remedy = "Write reviewed to accept the pair, rejected to rule it out, or proposed for a guess."
    status = parsed("status", lambda text: Status(plain(text)), remedy)
    unstated = Status.PROPOSED if "status" in texts else Status.REVIEWED
    return RawPair(
        source, target, status or unstated, kind, details, row, sheet, "expression" not in texts
    )


def possible_times(text: str) -> list[datetime]:
    """The times that a text can mean, in ISO 8601 or as a spreadsheet saves it.

    With dots the day comes first. Raises ValueError if the text is no time.

    >>> [str(time) for time in possible_times("02.01.2027 10:20")]
    ['2027-01-02 10:20:00']
    >>> len(possible_times("2/1/2027 10:20")), len(possible_times("1/13/27 2:05 PM"))
    (2, 1)
    """
    with suppress(ValueError):
        return [datetime.fromisoformat(text)]
    if re.fullmatch(r"\d{5}([.,]\d+)?", text):  # Excel's count of days.
        since = timedelta(seconds=round(float(text.replace(",", ".")) * 86_400))
        return [datetime(1899, 12, 30) + since]
    text = _NAMED_MONTH.sub(_with_month_number, text)
    if not (found := _SAVED_TIME.fullmatch(text)):
        raise ValueError(text)
    first, mark, second, last, hour, minute, seconds, half = found.groups("0")
    hours = int(hour) if half == "0" else int(hour) % 12 + 12 * (half.lower() == "pm")
    year = int(last) + 2000 * (len(last) == 2)
    days = [(year, int(second), int(first))] + [(year, int(first), int(second))] * (mark != ".")
    times = set()
    for day in [(int(first), int(second), int(last))] if len(first) == 4 else days:
        with suppress(ValueError):
            times.add(datetime(*day, hours, int(minute), int(seconds)))
    if not times:
        raise ValueError(text)
    return sorted(times)


def _with_month_number(date: re.Match[str]) -> str:
    """Write "25 Jan " or "January 25, " as `25.1.`."""
    month = _MONTHS.index((date["after"] or date["before"]).lower()) + 1
    return f"{date['first'] or date['second']}.{month}."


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
