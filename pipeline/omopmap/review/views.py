"""Many columns at once: a table for bulk decisions, a search, and the disputes."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from enum import StrEnum

from omopmap.review.answers import given_answer, in_order, suggested_answer
from omopmap.review.cards import shape
from omopmap.review.companions import LIKELY
from omopmap.review.ledger.verdicts import Verdict
from omopmap.review.meanings import goes_by_domain, guessed_meanings, meaning_answer
from omopmap.review.pairs import column_pairs, to_pair
from omopmap.review.state import Review
from omopmap.schema.decision import Answer, Scope
from omopmap.schema.events import DOMAINS
from omopmap.schema.mapping import Pair, Status


class ColumnState(StrEnum):
    """How far a column has got."""

    OPEN = "open"
    AUTO = "auto"
    REVIEWED = "reviewed"
    DISPUTED = "disputed"


@dataclass(frozen=True, slots=True)
class ListRow:
    """One column in the Columns list."""

    column: int
    state: ColumnState
    pairs: tuple[Pair, ...]
    answer: Answer | None
    """What accepting `pairs` saves. None where there are none, or they are in dispute."""


@dataclass(frozen=True, slots=True)
class Dispute:
    """One item, or several alike, that a lead has to settle."""

    scope: Scope
    positions: tuple[int, ...]
    """Several columns where the same decisions are in dispute on each, as on a series."""
    verdict: Verdict
    """The verdict on the first position. Its `standing` decisions are the sides."""
    probabilities: tuple[float | None, ...]
    """For each side, the calibrator's least probability that it is right."""


def states(review: Review) -> list[ColumnState]:
    """The state of each column, in the dictionary's order."""
    found = [ColumnState.AUTO] * len(review.dictionary.columns)
    for state, columns in _not_auto(review).items():
        for i in columns:
            found[i] = state
    return found


def tally(review: Review) -> dict[ColumnState, int]:
    """How many columns are in each state."""
    counts = {state: len(columns) for state, columns in _not_auto(review).items()}
    return counts | {ColumnState.AUTO: len(review.dictionary.columns) - sum(counts.values())}


def find(
    review: Review, *, table: int | None = None, state: ColumnState | None = None, text: str = ""
) -> list[int]:
    """The columns that match, in order. `text` is looked for in names, descriptions and targets."""
    table_of, words = review.dictionary.table_of, text.casefold().split()
    found = [
        i
        for i, own in enumerate(states(review))
        if state in (None, own) and table in (None, table_of[i])
    ]
    return [i for i in found if _mentions(review, i, words)] if words else found


def rows(review: Review, columns: Iterable[int]) -> list[ListRow]:
    """The list's rows for those columns."""
    own = states(review)
    return [_row(review, i, own[i]) for i in columns]


def disputes(review: Review) -> list[Dispute]:
    """Every dispute. Columns on which the same sides say the same are listed as one."""
    ledger = review.ledger
    alike = defaultdict(list)
    for item in sorted(item for item, verdict in ledger.verdicts.items() if verdict.disputed):
        actions = tuple(decision.action for decision in ledger.verdict(*item).standing)
        said: object = item
        if item.scope is Scope.COLUMN:
            said = shape(review, item.position)
        elif item.scope is Scope.FIELD:  # The type concept is one choice for many fields.
            said = str([t.details for d in ledger.verdict(*item).standing for t in d.targets])
        alike[item.scope, (actions, said)].append(item.position)
    found = []
    for (scope, _), positions in alike.items():
        verdict = ledger.verdict(scope, positions[0])
        assessments = (ledger.assessments.get(decision.number) for decision in verdict.standing)
        least = tuple(min(a.probabilities) if a else None for a in assessments)
        found.append(Dispute(scope, tuple(positions), verdict, least))
    return found


def _row(review: Review, column: int, state: ColumnState) -> ListRow:
    """Build a column's row, showing a guess as it would be saved, with group and counterparts.

    An open column with no proposal shows "maps to nothing" if that is likely.
    """
    pairs, answer = tuple(column_pairs(review)[column]), given_answer(review, column)
    if state in (ColumnState.REVIEWED, ColumnState.DISPUTED):
        return ListRow(column, state, pairs, answer)
    nothing = float(review.live.nothing[column])
    if not answer and not pairs and nothing < LIKELY:
        return ListRow(column, state, (), None)
    fields = [review.cdm.index[pair.target] for pair in pairs if pair.target_table]
    if not answer and state is ColumnState.OPEN:
        by_domain = goes_by_domain(review, column)
        meanings = dict.fromkeys(review.meanings.of(j, by_domain) for j in fields)
        answer = meaning_answer(review, column, guessed_meanings(review, column) or meanings)
    answer = answer or suggested_answer(review, column, fields)
    own, drafted, shown = review.dictionary.columns[column], {p.target: p for p in pairs}, []
    for target in in_order(answer.targets, review.cdm):
        pair = to_pair((own.table, own.name), target, Status.PROPOSED)
        if guess := drafted.get(target.key):
            pair = replace(pair, status=guess.status, probability=guess.probability)
        elif not target.table:
            pair = replace(pair, probability=nothing)
        shown.append(replace(pair, by_domain=answer.by_domain and target.table in DOMAINS))
    return ListRow(column, state, tuple(shown), answer)


def _not_auto(review: Review) -> dict[ColumnState, Collection[int]]:
    return {
        ColumnState.OPEN: review.queue,
        ColumnState.REVIEWED: review.ledger.known.columns,
        ColumnState.DISPUTED: review.ledger.disputed,
    }


def _mentions(review: Review, column: int, words: list[str]) -> bool:
    own = review.dictionary.columns[column]
    pairs = column_pairs(review)[column]
    lines = review.meanings.fold(pairs, goes_by_domain(review, column))
    labels = (line.meaning.label for line in lines if line.meaning)
    targets = " ".join([*labels, *(".".join(pair.target) for pair in pairs)])
    content = f"{own.table}.{own.name} {own.description} {targets}".casefold()
    return all(word in content for word in words)
