"""Many columns at once: a table for bulk decisions, a search, the disputes, the required fields."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from enum import StrEnum
from itertools import takewhile

from omopmap.review.cards import LIKELY
from omopmap.review.draft import column_pairs, decided_pairs
from omopmap.review.ledger.items import Item
from omopmap.review.ledger.verdicts import Verdict
from omopmap.review.state import Review
from omopmap.schema.coverage import unfed_required
from omopmap.schema.decision import Decision, Scope, Steward
from omopmap.schema.mapping import Kind, Pair, Status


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


def states(review: Review) -> list[State]:
    """Each column's."""
    found = [State.AUTO] * len(review.dictionary.columns)
    for state, columns in _not_auto(review).items():
        for i in columns:
            found[i] = state
    return found


def tally(review: Review) -> dict[State, int]:
    """How many columns are in each state."""
    counts = {state: len(columns) for state, columns in _not_auto(review).items()}
    return counts | {State.AUTO: len(review.dictionary.columns) - sum(counts.values())}


def find(
    review: Review, *, table: int | None = None, state: State | None = None, text: str = ""
) -> list[int]:
    """The columns that match, in order. `text` is looked for in names, descriptions and targets."""
    table_of, words = review.dictionary.table_of, text.casefold().split()
    found = [
        i
        for i, own in enumerate(states(review))
        if state in (None, own) and table in (None, table_of[i])
    ]
    return [i for i in found if _mentions(review, i, words)] if words else found


def rows(review: Review, columns: Iterable[int]) -> list[Row]:
    """An open column with no proposal shows "nothing" as one, where that is likely."""
    own, index, found = states(review), review.cdm.index, []
    for i in columns:
        pairs = tuple(column_pairs(review)[i])
        if not pairs and (nothing := float(review.live.nothing[i])) >= LIKELY:
            source = review.dictionary.columns[i]
            pairs = (Pair(source.table, source.name, "", "", Status.PROPOSED, Kind.NONE, nothing),)
        found.append(Row(i, own[i], pairs, tuple(index[p.target] for p in pairs if p.target_table)))
    return found


def last_action(review: Review, steward: Steward) -> list[Decision]:
    """The decisions that the steward's next undo would withdraw; empty where there are none."""
    ledger = review.ledger
    own = reversed(ledger.actions.get(steward.name, ()))
    last = next((d.action for d in own if d.action not in ledger.undone), 0)
    return list(takewhile(lambda d: d.action == last, ledger.decisions[last - 1 :])) if last else []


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
            if pair.settled:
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


def _not_auto(review: Review) -> dict[State, Collection[int]]:
    return {
        State.OPEN: review.queue,
        State.REVIEWED: review.ledger.known.columns,
        State.DISPUTED: review.ledger.disputed,
    }


def _mentions(review: Review, column: int, words: list[str]) -> bool:
    own = review.dictionary.columns[column]
    targets = " ".join(".".join(pair.target) for pair in column_pairs(review)[column])
    content = f"{own.table}.{own.name} {own.description} {targets}".casefold()
    return all(word in content for word in words)
