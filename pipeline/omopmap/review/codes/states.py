"""How far each code and each list has got. Only people settle a code, so none is `auto`."""

from collections import Counter
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from omopmap.review.codes.lists import CodeList, code_lists
from omopmap.review.ledger.verdicts import Verdict
from omopmap.review.state import Review

_cached: WeakKeyDictionary[Review, dict[CodeList, dict[int, str]]] = WeakKeyDictionary()


@dataclass(frozen=True, slots=True)
class CodeTally:
    """Counts of codes: `reviewed`, `disputed` and `open` add up to `codes`."""

    codes: int
    reviewed: int
    disputed: int
    open: int
    covered: float | None = None
    """The share of the listed codes' rows that reviewed codes have. None with no frequencies."""


def state_of(listed: CodeList, verdict: Verdict) -> str:
    """A code's state. It is open again if its column now feeds a field that refuses its answer."""
    if verdict.disputed:
        return "disputed"
    fits = all(map(listed.fields_for, verdict.targets)) and not listed.overfilled(verdict.targets)
    return "reviewed" if verdict.settled and fits else "open"


def code_states(review: Review, listed: CodeList) -> dict[int, str]:
    """The state of each of the list's codes, by position."""
    if listed not in (known := _cached.setdefault(review, {})):
        verdicts = review.ledger.codes
        decided = {at: state_of(listed, verdicts[at]) for at in verdicts.keys() & listed.codes}
        known[listed] = dict.fromkeys(listed.codes, "open") | decided
    return known[listed]


def list_tally(review: Review, listed: CodeList) -> CodeTally:
    """Count one list's codes, and the share of its rows that is covered."""
    counts, rows = Counter[str](), Counter[str]()
    for at, state in code_states(review, listed).items():
        counts[state] += 1
        rows[state] += listed.codes[at].code.frequency or 0
    covered = rows["reviewed"] / rows.total() if rows.total() else None
    return CodeTally(
        counts.total(), counts["reviewed"], counts["disputed"], counts["open"], covered
    )


def code_tally(review: Review) -> CodeTally:
    """Count the codes of all the lists."""
    counts = Counter[str]()
    for listed in code_lists(review).every:
        counts.update(code_states(review, listed).values())
    return CodeTally(counts.total(), counts["reviewed"], counts["disputed"], counts["open"])
