"""The rules by which the decisions on one item settle it, or put it in dispute."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from omopmap.review.ledger.items import Items
from omopmap.schema.decision import Assessment, Decision, Origin, Target, Verb
from omopmap.schema.mapping import infer_kind, join_notes


@dataclass(frozen=True, slots=True)
class Verdict:
    standing: tuple[Decision, ...] = ()
    """The decisions that no later one has replaced, oldest first."""
    answers: tuple[Decision, ...] = ()
    """Those of them that give a whole answer: at most one for each steward."""
    targets: tuple[Target, ...] = ()
    """The settled answer."""
    chosen: frozenset[int] = frozenset()
    """The positions of its CDM fields, or of its CDM tables for a table."""
    rejected: frozenset[int] = frozenset()
    contradicted: bool = False
    """Stewards disagree."""
    doubted: bool = False
    """The calibrator doubts a decision, and no other steward has answered."""

    @property
    def disputed(self) -> bool:
        return self.contradicted or self.doubted

    @property
    def settled(self) -> bool:
        return bool(self.targets)

    @property
    def by_domain(self) -> bool:
        return self.settled and self.answers[-1].by_domain

    @property
    def proposal(self) -> Decision | None:
        return next((d for d in self.standing if d.verb is Verb.PROPOSE), None)

    @property
    def ruling(self) -> Decision | None:
        """The answer of a lead, where it stands undisputed."""
        rulings = [d for d in self.answers if d.steward.lead and d.origin is Origin.REVIEW]
        return rulings[-1] if rulings and self.settled else None


OPEN = Verdict()


def resolve(
    decisions: Iterable[Decision], assessments: Mapping[int, Assessment], items: Items
) -> Verdict:
    """The verdict of an item's decisions, given in order and without those that were undone."""
    standing: list[Decision] = []
    for decision in decisions:
        if decision.verb is not Verb.SKIP and decision.origin is not Origin.CHECK:
            standing = [earlier for earlier in standing if not _replaces(decision, earlier)]
            standing.append(decision)
    answers = tuple(decision for decision in standing if decision.verb is Verb.ANSWER)
    rejected = {target.key for decision in standing for target in decision.rejected}
    contradicted = len({(answer.choice, answer.by_domain) for answer in answers}) > 1 or any(
        target.key in rejected for answer in answers for target in answer.targets
    )
    doubted = any(
        assessments[decision.number].doubted
        and all(answer.steward.name == decision.steward.name for answer in answers)
        for decision in standing
        if decision.number in assessments
    )
    targets = () if contradicted or doubted or not answers else _details(answers, items)
    return Verdict(
        tuple(standing),
        answers,
        targets,
        frozenset(items.targets[target.key] for target in targets if target.table),
        frozenset(items.targets[name] for name in rejected),
        contradicted,
        doubted,
    )


def distinct(targets: Iterable[Target]) -> tuple[Target, ...]:
    """The first for each field and group: a change of CDM can make two fields one."""
    first: dict[object, Target] = {}
    for target in targets:
        first.setdefault((target.key, target.group), target)
    return tuple(first.values())


def _replaces(decision: Decision, earlier: Decision) -> bool:
    """Nobody replaces an answer that they were not shown, and only a lead another person's."""
    if decision.verb is Verb.REJECT:
        return False
    if decision.origin is Origin.IMPORT:
        return earlier.origin is Origin.IMPORT
    seen = earlier.number <= decision.seen
    if earlier.origin is Origin.IMPORT:
        return seen
    return earlier.steward.name == decision.steward.name or (seen and decision.steward.lead)


def _details(answers: tuple[Decision, ...], items: Items) -> tuple[Target, ...]:
    """The kinds, groups and notes of answers that agree: an edit replaces, and the rest add up."""
    last = answers[-1]
    unseen = [answer for answer in answers[:-1] if answer.number > last.seen]
    targets = last.targets
    for answer in reversed(unseen):
        earlier = {target.key: target for target in answer.targets}
        targets = tuple(_merge(earlier[target.key], target, items) for target in targets)
    return distinct(targets)


def _merge(earlier: Target, later: Target, items: Items) -> Target:
    cdm = items.version.cdm
    usual = infer_kind(cdm.fields[cdm.index[later.key]] if later.name else None)
    return replace(
        later,
        kind=earlier.kind if later.kind is usual else later.kind,
        group=later.group or earlier.group,
        logic=join_notes([earlier.logic, later.logic]),
        comment=join_notes([earlier.comment, later.comment]),
    )
