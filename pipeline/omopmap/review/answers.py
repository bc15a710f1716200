"""From the fields that a steward picked to the targets that are recorded."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from omopmap.review.beliefs import Belief
from omopmap.review.ledger.verdicts import distinct
from omopmap.review.patterns.domains import DOMAINS, counterparts
from omopmap.review.requests import ReviewError
from omopmap.review.state import Review
from omopmap.schema.cdm import Field
from omopmap.schema.decision import Scope, Target
from omopmap.schema.mapping import Kind, infer_kind, join_notes

NOTHING = Target("", "", Kind.NONE)
LONGEST_NOTE = 10_000

_REPEATING = {*DOMAINS, "specimen", "note"}


@dataclass(frozen=True, slots=True)
class Answer:
    """A column's whole answer. What is left out stays as the steward saw it, or as is usual."""

    fields: Sequence[int] = ()
    """Empty means "maps to nothing"."""
    kinds: Mapping[int, Kind] = field(default_factory=dict)
    logic: str | None = None
    group: str | None = None
    by_domain: bool | None = None
    """Also feed the same fields of the other event tables, as the code's domain says."""


def check_note(text: str) -> str:
    if len(text) > LONGEST_NOTE:
        raise ReviewError(f"A note can have at most {LONGEST_NOTE:,} characters. Shorten it.")
    return text.replace("\r\n", "\n").strip()


def shown_targets(review: Review, column: int) -> tuple[Target, ...]:
    """The answer that a card opens with: the settled one, or else an imported proposal."""
    verdict = review.ledger.verdict(Scope.COLUMN, column)
    return verdict.targets or (verdict.proposal.targets if verdict.proposal else ())


def follows_domain(review: Review, column: int, answer: Answer, *, blind: bool) -> bool:
    """Whether the answer's pairs into event tables each take only the rows of their domain."""
    if answer.by_domain is None:
        verdict = review.ledger.verdict(Scope.COLUMN, column)
        return not blind and verdict.by_domain and verdict.chosen == set(answer.fields)
    return answer.by_domain and any(review.cdm.fields[j].table in DOMAINS for j in answer.fields)


def to_targets(
    review: Review, belief: Belief, column: int, answer: Answer, *, blind: bool
) -> tuple[Target, ...]:
    if {Kind.NONE, Kind.CONSTANT} & {*answer.kinds.values()}:
        raise ReviewError("A column's pair is of kind copy, lookup, key or derived.")
    verdict = review.ledger.verdict(Scope.COLUMN, column)
    disputed = tuple(target for decision in verdict.answers for target in decision.targets)
    shown = () if blind else shown_targets(review, column) or disputed
    implied = counterparts(answer.fields, review.cdm) if answer.by_domain else []
    targets = []
    for j in sorted({*answer.fields, *implied}):
        chosen = review.cdm.fields[j]
        score = float(belief.fields[j]) if j in answer.fields else None
        before = [target for target in shown if target.key == chosen.key]
        for target in before or [_usual(review, column, chosen)]:
            group = target.group if answer.group is None else check_note(answer.group)
            kind = answer.kinds.get(j, target.kind)
            targets.append(replace(target, kind=kind, group=group, score=score, finished=False))
    if not targets:
        nothing = next((target for target in shown if not target.table), NOTHING)
        targets = [replace(nothing, score=belief.nothing)]
    logic = None if answer.logic is None else check_note(answer.logic)
    if logic is None or logic == join_notes(target.logic for target in targets):
        return distinct(targets)
    return distinct(replace(target, logic=logic) for target in targets)


def _usual(review: Review, column: int, chosen: Field) -> Target:
    return Target(chosen.table, chosen.name, infer_kind(chosen), _group(review, column, chosen))


def _group(review: Review, column: int, chosen: Field) -> str:
    """Each of a numbered run makes an event row of its own; `dx3_date` joins that of `dx3`."""
    if chosen.table not in _REPEATING or not review.families.numbered(column):
        return ""
    for other in review.families.companions(column):
        targets = review.ledger.verdict(Scope.COLUMN, other).targets
        groups = [target.group for target in targets if target.table == chosen.table]
        if any(groups) and all(target.key != chosen.key for target in targets):
            return next(filter(None, groups))
    return review.dictionary.columns[column].name
