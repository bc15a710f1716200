"""How the decisions on one item settle it, or put it in dispute."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from omopmap.review.ledger.items import Items
from omopmap.schema.decision import Assessment, Decision, Origin, Scope, Target, Verb
from omopmap.schema.mapping import DETAILS, join_notes


@dataclass(frozen=True, slots=True)
class Verdict:
    """The outcome of all the decisions on one item."""

    standing: tuple[Decision, ...] = ()
    """The decisions that no later one has replaced, oldest first."""
    answers: tuple[Decision, ...] = ()
    """The standing decisions that give a whole answer: at most one for each steward."""
    targets: tuple[Target, ...] = ()
    """The settled answer."""
    chosen: frozenset[int] = frozenset()
    """The positions of the settled answer's fields or, for a table, of its CDM tables."""
    rejected: frozenset[int] = frozenset()
    """The positions of the fields that anyone has ruled out."""
    contradicted: bool = False
    """Stewards disagree."""
    doubted: bool = False
    """The calibrator doubts a decision, and no other steward has answered."""
    earlier: Decision | None = None
    """If it has no answer: the last one that a change of dictionary or CDM set aside."""
    inherited: Decision | None = None
    """That answer as a proposal in today's names, while it fits and no one has decided since."""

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
        """The inherited answer, or else what an import or a new vocabulary proposed."""
        return self.inherited or next((d for d in self.standing if d.verb is Verb.PROPOSE), None)

    @property
    def ruling(self) -> Decision | None:
        """The latest answer that a lead judged by itself, not in bulk, if the item is settled."""
        judged = (d for d in self.answers if d.origin is Origin.REVIEW and not d.bulk)
        rulings = [d for d in judged if d.steward.lead]
        return rulings[-1] if rulings and self.settled else None


OPEN = Verdict()


def resolve(
    decisions: Iterable[Decision], assessments: Mapping[int, Assessment], items: Items
) -> Verdict:
    """The verdict of an item's decisions, given in order and without those that were undone."""
    standing = not_replaced(decisions)
    answers = tuple(decision for decision in standing if decision.verb is Verb.ANSWER)
    rejected = {target.key for decision in standing for target in decision.rejected}
    contradicted = len({decision.answer for decision in answers}) > 1 or any(
        target.key in rejected for answer in answers for target in answer.targets
    )
    doubted = any(
        assessments[decision.number].doubted
        and all(answer.steward.name == decision.steward.name for answer in answers)
        for decision in standing
        if decision.number in assessments
    )
    targets = () if contradicted or doubted or not answers else distinct(answers[-1].targets)
    return Verdict(
        tuple(standing),
        answers,
        targets,
        frozenset(items.targets[target.key] for target in targets if _is_field(target)),
        frozenset(items.targets[name] for name in rejected),
        contradicted,
        doubted,
    )


def not_replaced(decisions: Iterable[Decision]) -> list[Decision]:
    """Those of an item's decisions, given in order, that no later one replaces."""
    standing: list[Decision] = []
    for decision in decisions:
        if counts(decision):
            standing = [earlier for earlier in standing if not replaces(decision, earlier)]
            standing.append(decision)
    return standing


def _is_field(target: Target) -> bool:
    return bool(target.table) and not target.concept


def distinct(targets: Iterable[Target]) -> tuple[Target, ...]:
    """One target for each field and group, with all their texts.

    A change of CDM can turn two fields into one.
    """
    found: dict[object, Target] = {}
    for target in targets:
        if (first := found.setdefault((target.key, target.group), target)) is not target:
            both = {
                name: join_notes([first.details[name], target.details[name]]) for name in DETAILS
            }
            found[target.key, target.group] = replace(first, **both)  # type: ignore[arg-type]
    return tuple(found.values())


def counts(decision: Decision) -> bool:
    """Whether a decision affects the mapping. Skips, undos and check questions do not."""
    return decision.verb not in (Verb.SKIP, Verb.UNDO) and decision.origin is not Origin.CHECK


def replaces(decision: Decision, earlier: Decision) -> bool:
    """Whether `decision` takes the place of `earlier`.

    A steward replaces their own decisions, and imports that they saw. A lead replaces any that they
    saw. A new vocabulary replaces any.
    """
    if decision.verb is Verb.REJECT or not counts(decision):
        return False
    if decision.origin.unattended:
        return earlier.origin.unattended or decision.origin is Origin.VOCABULARY
    # A stored answer on a table may have a fingerprint of its description. Its page then showed no
    # answer with another fingerprint, so the two are no dispute.
    on_table = decision.scope is earlier.scope is Scope.TABLE
    if on_table and decision.fingerprint not in ("", earlier.fingerprint):
        return True
    seen = earlier.number <= decision.seen
    if earlier.origin.unattended:
        return seen
    return earlier.steward.name == decision.steward.name or (seen and decision.steward.lead)
