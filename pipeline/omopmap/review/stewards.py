"""Each steward's record: how much they answered, and how far their answers can be trusted."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from statistics import fmean

from omopmap.matching.calibrator import Calibrator, in_good_standing
from omopmap.review.histories import Entry, in_context
from omopmap.review.ledger.ledger import Ledger
from omopmap.schema.decision import Decision, Origin, Verb

ENOUGH_ANSWERS = 20
"""With fewer judged answers than this, a steward is not called reliable."""


class Reliability(StrEnum):
    """What a steward's record says of them, from the most to the least in need of a look."""

    POOR = "Often wrong"
    UNKNOWN = "Too few answers to tell"
    GOOD = "No sign of trouble"
    LEAD = "Lead"


@dataclass(frozen=True, slots=True)
class Bin:
    """Totals for those of a steward's answers that state about the same confidence."""

    confidence: float | None
    """The mean stated confidence; None in the bin of answers that stated none."""
    answers: int
    estimated: float | None
    """The share of the answers that the calibrator estimates to be right."""
    ruled: int
    """How many of them can be compared with a lead's answer."""
    right: int


@dataclass(frozen=True, slots=True)
class StewardRecord:
    """One steward's figures on one source. An answer counts once, however many fields it has."""

    steward: str
    reliability: Reliability
    accuracy: float | None
    """The share of their answers that are right: by a lead's answer, or else the calibrator."""
    cards: int
    """How many cards, steps and screens they answered, and did not undo."""
    bulk: int
    """How many answers they accepted in bulk. The plot leaves those out."""
    disputed: int
    """How many of their answers are in dispute now."""
    checks: int
    checks_right: int
    overall: Bin
    bins: tuple[Bin, ...]
    """The points of their calibration plot, with confidence in fifths."""


@dataclass(frozen=True, slots=True)
class _Judged:
    decision: Decision
    estimated: float
    right: bool | None


def steward_records(ledger: Ledger, calibrator: Calibrator) -> list[StewardRecord]:
    """The record of everyone who has answered anything, the least reliable first."""
    answers = defaultdict(list)
    for decision in ledger.decisions:
        own = decision.verb is Verb.ANSWER and not decision.origin.unattended
        if own and decision.action not in ledger.undone:
            answers[decision.steward.name].append(decision)
    judged, order = in_context(ledger), list(Reliability)
    disputed = {d.number for v in ledger.verdicts.values() if v.disputed for d in v.answers}
    records = (
        _record(own, _judged(ledger, calibrator, judged.get(name, ())), disputed)
        for name, own in answers.items()
    )
    return sorted(records, key=lambda record: (order.index(record.reliability), record.steward))


def _judged(ledger: Ledger, calibrator: Calibrator, history: Sequence[Entry]) -> list[_Judged]:
    """A history's whole answers. One is right if it names just the fields that a lead's does."""
    found, chances = [], calibrator.judge([entry.evidence for entry in history]).probability
    for entry, chance in zip(history, chances.tolist(), strict=True):
        if entry.decision.verb is Verb.ANSWER and not entry.evidence.further:
            ruling = None if entry.right is None else ledger.verdict(*entry.item).ruling
            right = None if ruling is None else ruling.choice == entry.decision.choice
            found.append(_Judged(entry.decision, chance, right))
    return found


def _record(made: Sequence[Decision], read: list[_Judged], disputed: set[int]) -> StewardRecord:
    chances = [each.estimated if each.right is None else float(each.right) for each in read]
    judged, fifths = [each for each in read if not each.decision.bulk], defaultdict(list)
    for each in judged:
        stated = each.decision.confidence
        fifths[-1 if stated is None else min(int(5 * stated), 4)].append(each)
    checks = [each.right for each in judged if each.decision.origin is Origin.CHECK]
    return StewardRecord(
        made[-1].steward.name,
        Reliability.LEAD if made[-1].steward.lead else reliability(chances),
        fmean(chances) if chances else None,
        cards=len({decision.action for decision in made}),
        bulk=sum(decision.bulk for decision in made),
        disputed=sum(decision.number in disputed for decision in made),
        checks=len(checks) - checks.count(None),
        checks_right=checks.count(True),
        overall=_bin(judged),
        bins=tuple(_bin(fifths[fifth]) for fifth in sorted(fifths)),
    )


def reliability(chances: Sequence[float]) -> Reliability:
    """Rate a steward, given the chance that each of their answers is right.

    >>> print(reliability([0.0] * 5), "/", reliability([1.0] * 5))
    Often wrong / Too few answers to tell
    """
    if not in_good_standing(chances):
        return Reliability.POOR
    return Reliability.GOOD if len(chances) >= ENOUGH_ANSWERS else Reliability.UNKNOWN


def _bin(judged: Sequence[_Judged]) -> Bin:
    stated = [each.decision.confidence for each in judged if each.decision.confidence is not None]
    chances = [each.estimated for each in judged]
    outcomes = [each.right for each in judged if each.right is not None]
    return Bin(
        fmean(stated) if stated else None,
        len(judged),
        fmean(chances) if chances else None,
        len(outcomes),
        sum(outcomes),
    )
