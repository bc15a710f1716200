"""Rules that stewards state besides pairs: constants, filters, joins and the type concept."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from omopmap.etl.planning import Remedy
from omopmap.review.draft import plan_of
from omopmap.review.ledger.items import Item
from omopmap.review.pairs import column_pairs, decided_pairs
from omopmap.review.state import Review
from omopmap.schema.cdm import Cdm, CdmTable
from omopmap.schema.decision import Answer, Scope, Steward, Target
from omopmap.schema.mapping import Kind, Pair

TYPE_CONCEPTS = {"32817": "EHR", "32810": "Claim", "32879": "Registry", "32883": "Survey"}
"""Where a source's records come from, by OMOP's concept id."""


@dataclass(frozen=True, slots=True)
class Rule:
    """A field's constants, or all that is stated of one flow, as a row of a form."""

    item: Item
    given: tuple[Pair, ...]
    """What people have said: reviewed, or in dispute."""
    boxes: tuple[Target, ...]
    """What the form opens with: the settled answer, or else the steward's own side, or blanks."""


def constants(review: Review, steward: Steward) -> list[Rule]:
    """The fields that have a constant or are still to be fed, in the CDM's order.

    Fields that only hold the source's type concept are left out: it is stated once for all.
    """
    cdm, unfed = review.cdm, (o for o in plan_of(review).obstacles if o.remedy is Remedy.FEED_FIELD)
    fields = {cdm.index[o.target, o.field] for o in unfed if o.field not in ("", "person_id")}
    verdicts = review.ledger.verdicts.items()
    fields |= {j for (scope, j), verdict in verdicts if scope is Scope.FIELD and verdict.answers}
    return [
        _rule(review, steward, Item(Scope.FIELD, j), [Target(*cdm.fields[j].key, Kind.CONSTANT)])
        for j in sorted(fields.difference(_holding(review, source_type(review))))
    ]


def flow_rules(review: Review, steward: Steward, table: int) -> list[Rule]:
    """A rule for each CDM table that a source table feeds, or that someone has given a rule."""
    ledger, pairs = review.ledger, column_pairs(review)
    fed = {
        pair.target_table for i in ledger.items.spans[table] for pair in pairs[i] if pair.settled
    }
    fed |= {target.table for target in ledger.verdict(Scope.TABLE, table).targets}
    return [
        _rule(review, steward, item, _blanks(cdm_table))
        for c, cdm_table in enumerate(review.cdm.tables)
        for item in [ledger.items.flow(table, c)]
        if cdm_table.name in fed or ledger.verdict(*item).answers or ledger.earlier(item)
    ]


def open_columns(review: Review) -> Mapping[tuple[str, str, str], list[int]]:
    """By source table, CDM table and field: the unsettled columns that may come to feed it."""
    found = defaultdict(list)
    for i, pairs in enumerate(column_pairs(review)):
        for ends in {(p.source_table, *p.target) for p in pairs if not p.settled}:
            found[ends].append(i)
    return found


def source_type(review: Review) -> str:
    """The type concept that most `_type_concept_id` fields have as their constant, or ""."""
    fields = _type_fields(review.cdm)
    settled = (review.ledger.verdict(Scope.FIELD, j).targets for j in fields)
    counts = Counter(targets[0].expression for targets in settled if len(targets) == 1)
    return next((concept for concept, n in counts.items() if 2 * n > len(fields)), "")


def source_type_answers(review: Review, concept: str) -> dict[Item, Answer]:
    """The answers that make `concept` the source's type. A field with another constant keeps it."""
    holding, answers = _holding(review, source_type(review)), {}
    for j in _type_fields(review.cdm):
        if j in holding or (concept and not review.ledger.verdict(Scope.FIELD, j).answers):
            target = Target(*review.cdm.fields[j].key, Kind.CONSTANT, expression=concept)
            answers[Item(Scope.FIELD, j)] = Answer(frozenset([target] if concept else []))
    return answers


def _type_fields(cdm: Cdm) -> list[int]:
    return [j for j, field in enumerate(cdm.fields) if field.name.endswith("_type_concept_id")]


def _holding(review: Review, concept: str) -> set[int]:
    """The type fields whose whole answer is `concept`."""
    return {
        j
        for j in _type_fields(review.cdm)
        if review.ledger.verdict(Scope.FIELD, j).targets
        == (Target(*review.cdm.fields[j].key, Kind.CONSTANT, expression=concept),)
    }


def _blanks(table: CdmTable) -> list[Target]:
    """The boxes that every flow has: its filter and joins, and its own type concept."""
    types = (field for field in table.fields if field.name.endswith("_type_concept_id"))
    return [Target(table.name, "", Kind.TABLE), *(Target(*f.key, Kind.CONSTANT) for f in types)]


def _rule(review: Review, steward: Steward, item: Item, blanks: Iterable[Target]) -> Rule:
    verdict = review.ledger.verdict(*item)
    own = (side.targets for side in verdict.answers if side.steward.name == steward.name)
    boxes = {(t.key, t.group): t for t in (*blanks, *(verdict.targets or next(own, ())))}
    ordered = tuple(boxes[place] for place in sorted(boxes))
    return Rule(item, tuple(decided_pairs(review.ledger, item)), ordered)
