"""Each steward's decisions in order: the calibrator's input, and its judgement of them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from omopmap.matching.calibrator import Calibrator, DecisionKind, Evidence
from omopmap.review.ledger.items import Item
from omopmap.review.ledger.ledger import Ledger
from omopmap.review.patterns.series import Series
from omopmap.schema.decision import Assessment, Decision, Origin, Scope, Target, Verb


@dataclass(frozen=True)
class Entry:
    """One accept, reject or no-match in a steward's history.

    An answer for a whole series or wide table is one entry.
    """

    item: Item
    decision: Decision
    target: Target
    evidence: Evidence
    right: bool | None
    """Whether it agrees with a lead's ruling on the same item; None where there is none."""
    numbers: list[int] = field(default_factory=list)
    """The numbers of the decisions that it stands for."""


def histories(ledger: Ledger) -> dict[str, list[Entry]]:
    """Each steward's entries in order, without imports, bulk approvals, or what they revised."""
    made = []
    for item in ledger.carried:
        latest = _latest(ledger.in_force(item))
        made += [(item, decision, latest) for own in latest.values() for decision in own]
    sizes: dict[int, set[object]] = defaultdict(set)
    made.sort(key=lambda row: row[1].number)
    # Like answers on columns are one judgement, as on a series. Each code is judged by itself.
    choices = [item if item.scope is Scope.CODE else d.choice for item, d, _ in made]
    for (_, decision, _), choice in zip(made, choices, strict=True):
        sizes[decision.action].add(choice)
    found: dict[str, list[Entry]] = defaultdict(list)
    alike: dict[object, list[Entry]] = {}
    for (item, decision, latest), choice in zip(made, choices, strict=True):
        same = decision.action, choice
        if decision.bulk:
            continue
        if same not in alike:
            shared = len(sizes[decision.action]) > 1
            alike[same] = list(_entries(ledger, item, decision, latest, shared))
            found[decision.steward.name] += alike[same]
        for entry in alike[same]:
            entry.numbers.append(decision.number)
    return {steward: history for steward, history in found.items() if history}


def in_context(ledger: Ledger) -> dict[str, list[Entry]]:
    """Each steward's history as the calibrator reads it, with what they let pass in bulk.

    A history of corrections alone would show a steward who never agrees with the matcher, and get
    them disputed. The added entries stand for no decision and have no outcome, so nothing is ever
    assessed, disputed or learnt of them.

    Each row of a screen counts, and a series is one row. Counting like answers once would drop
    most of the rows on which the steward agreed with the matcher: those that map to nothing.
    """
    own, series = histories(ledger), Series(ledger.items.version.dictionary)

    def row_of(item: Item, decision: Decision) -> object:
        first = series.members(item.position)[0] if item.scope is Scope.COLUMN else item.position
        return decision.action, decision.choice, item.scope, first

    listed = set()
    bulk = (
        (decision, item)
        for item, verdict in ledger.verdicts.items()
        for decision in verdict.answers
        if decision.bulk and decision.steward.name in own
    )
    for decision, item in sorted(bulk, key=lambda row: row[0].number):
        if (row := row_of(item, decision)) not in listed:
            listed.add(row)
            entries = _entries(ledger, item, replace(decision, confidence=None), {}, shared=True)
            own[decision.steward.name] += (replace(entry, right=None) for entry in entries)
    return {name: sorted(each, key=lambda e: e.decision.number) for name, each in own.items()}


def assess(ledger: Ledger, calibrator: Calibrator, signed: int = 0) -> dict[int, Assessment]:
    """Assess every decision with the calibrator, by decision number.

    The first `signed` decisions are in a signed release, so they keep the assessments they have.
    """
    judged: dict[int, dict[object, tuple[float, bool]]] = defaultdict(dict)
    decisions = {}
    for history in in_context(ledger).values():
        judgement = calibrator.judge([entry.evidence for entry in history])
        outcomes = zip(judgement.probability.tolist(), judgement.disputed.tolist(), strict=True)
        for entry, outcome in zip(history, outcomes, strict=True):
            for number in entry.numbers:
                judged[number][entry.target.key] = outcome
                decisions[number] = entry.decision
    assessments = dict(ledger.assessments)
    for number, own in judged.items():
        if number > signed or number not in assessments:
            decision, least = decisions[number], min(own.values())
            named = (*decision.targets, *decision.rejected)
            doubted = any(disputed for _, disputed in own.values()) and not decision.steward.lead
            chances = tuple(round(own.get(target.key, least)[0], 4) for target in named)
            assessments[number] = Assessment(chances, doubted and number > signed)
    return assessments


def _latest(decisions: Sequence[Decision]) -> dict[str, list[Decision]]:
    """Each steward's last answer on an item, and their rejections since."""
    latest: dict[str, list[Decision]] = {}
    for decision in decisions:
        if decision.origin.unattended or decision.verb is Verb.SKIP:
            continue
        name = decision.steward.name
        if decision.verb is not Verb.REJECT:
            latest[name] = []
        if decision.verb is not Verb.REOPEN:
            latest.setdefault(name, []).append(decision)
    return latest


def _entries(
    ledger: Ledger, item: Item, decision: Decision, latest: dict[str, list[Decision]], shared: bool
) -> Iterator[Entry]:
    """Yield a decision's entries. `shared` says that its time was spent on other answers too."""
    others = [
        other
        for own in latest.values()
        for other in own
        if other.verb is Verb.ANSWER and other.steward.name != decision.steward.name
    ]
    peers = [other for other in others if not (other.steward.lead or other.bulk)]
    ruling = ledger.verdict(*item).ruling
    if ruling and ruling.steward.name == decision.steward.name:
        ruling = None
    named = (*decision.targets, *decision.rejected)
    picked = [(target.score, target) for target in named if target.score is not None]
    for n, (score, target) in enumerate(sorted(picked, key=lambda pick: -pick[0])):
        accepts = decision.verb is Verb.ANSWER
        right = None if ruling is None else (target.key in ruling.choice) == accepts
        verdict = "reject" if not accepts else "accept" if target.table else "no_match"
        evidence = Evidence(
            DecisionKind(verdict),
            score,
            decision.rival,
            decision.confidence,
            None if shared else decision.seconds,
            agreeing=sum((target.key in peer.choice) == accepts for peer in peers),
            others=len(peers),
            check=right if decision.origin is Origin.CHECK else None,
            further=n > 0,
        )
        yield Entry(item, decision, target, evidence, right)
