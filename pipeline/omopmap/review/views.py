"""Many columns at once: a table for bulk decisions, a search, the disputes, the required fields."""

from collections import defaultdict
from dataclasses import dataclass
from enum import StrEnum

from omopmap.review.draft import column_pairs, decided_pairs
from omopmap.review.ledger.items import Item
from omopmap.review.ledger.verdicts import Verdict
from omopmap.review.state import Review
from omopmap.schema.coverage import unfed_required
from omopmap.schema.decision import Scope
from omopmap.schema.mapping import Pair, Status


class State(StrEnum):
    OPEN = "open"
    AUTO = "auto"
    REVIEWED = "reviewed"
    DISPUTED = "disputed"


@dataclass(frozen=True, slots=True)
class Row:
    column: int
    state: State
    pairs: tuple[Pair, ...]
    fields: tuple[int, ...]
    """Those of `pairs`."""


@dataclass(frozen=True, slots=True)
class Dispute:
    scope: Scope
    positions: tuple[int, ...]
    """Several columns where the same decisions are in dispute on each, as on a family."""
    verdict: Verdict
    """The first's; its `standing` decisions are the sides."""
    probabilities: tuple[float | None, ...]
    """For each side, the calibrator's least probability that it is right."""


@dataclass(frozen=True, slots=True)
class Need:
    """A required field that no settled column feeds, or a field that has a constant."""

    field: int
    constants: tuple[Pair, ...]
    proposed: tuple[int, ...]
    """The open or disputed columns that may come to feed it."""


def rows(
    review: Review, *, table: int | None = None, state: State | None = None, text: str = ""
) -> list[Row]:
    """The columns that match, in order. `text` is looked for in names, descriptions and targets."""
    ledger, waiting, words = review.ledger, set(review.queue), text.casefold().split()
    found = []
    for i, pairs in enumerate(column_pairs(review)):
        if table is not None and review.dictionary.table_of[i] != table:
            continue
        if i in ledger.disputed or i in waiting:
            own = State.OPEN if i in waiting else State.DISPUTED
        else:
            own = State.REVIEWED if i in ledger.known.columns else State.AUTO
        column = review.dictionary.columns[i]
        targets = " ".join(f"{pair.target_table}.{pair.target_column}" for pair in pairs)
        content = f"{column.table}.{column.name} {column.description} {targets}".casefold()
        if state in (None, own) and all(word in content for word in words):
            fields = tuple(review.cdm.index[pair.target] for pair in pairs if pair.target_table)
            found.append(Row(i, own, tuple(pairs), fields))
    return found


def disputes(review: Review) -> list[Dispute]:
    """A lead settles one by answering it; a second steward's answer settles a mere doubt."""
    ledger = review.ledger
    alike = defaultdict(list)
    for item in sorted(item for item, verdict in ledger.verdicts.items() if verdict.disputed):
        sides = tuple((d.action, d.choice) for d in ledger.verdict(*item).standing)
        alike[item.scope, sides].append(item.position)
    found = []
    for (scope, _), positions in alike.items():
        verdict = ledger.verdict(scope, positions[0])
        assessments = (ledger.assessments.get(decision.number) for decision in verdict.standing)
        least = tuple(min(a.probabilities) if a else None for a in assessments)
        found.append(Dispute(scope, tuple(positions), verdict, least))
    return found


def needs(review: Review) -> list[Need]:
    """In the CDM's order. Those with no `constants` are still unfed."""
    ledger, index = review.ledger, review.cdm.index
    settled, proposed = [], defaultdict(list)
    for i, pairs in enumerate(column_pairs(review)):
        for pair in pairs:
            if pair.status in (Status.REVIEWED, Status.AUTO):
                settled.append(pair)
            else:
                proposed[pair.target].append(i)
    constants = {
        j: tuple(decided_pairs(ledger, Item(scope, j)))
        for (scope, j), verdict in ledger.verdicts.items()
        if scope is Scope.FIELD and verdict.answers
    }
    settled += [p for pairs in constants.values() for p in pairs if p.status is Status.REVIEWED]
    fields = {index[field.key] for field in unfed_required(settled, review.cdm)} | set(constants)
    return [
        Need(j, constants.get(j, ()), tuple(proposed[review.cdm.fields[j].key]))
        for j in sorted(fields)
    ]
