"""What a table would feed if its screen were accepted: its arrows, and what its targets lack."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from omopmap.etl.drivers import needed
from omopmap.review.pairs import to_pair
from omopmap.review.screens import RowState, TableScreen, answers_of
from omopmap.review.state import Review
from omopmap.schema.cdm import Field
from omopmap.schema.decision import Scope
from omopmap.schema.events import DOMAINS
from omopmap.schema.mapping import Pair, Status
from omopmap.schema.meanings import Meaning


@dataclass(frozen=True, slots=True)
class Need:
    """A meaning that the table's CDM tables require, and that nothing in it feeds."""

    meaning: Meaning
    cdm_tables: tuple[str, ...]


def screen_pairs(review: Review, screen: TableScreen) -> Iterator[Pair]:
    """Yield the table's settled pairs and, as proposed, those of its screen. None is to nothing."""
    unsaved = {
        row.column: answers_of(review, row)[row.column]
        for row in screen.rows
        if row.state is not RowState.LEFT
    }
    for i in review.ledger.items.spans[screen.table]:
        column, verdict = review.dictionary.columns[i], review.ledger.verdict(Scope.COLUMN, i)
        answer, status = unsaved.get(i), Status.PROPOSED
        if verdict.settled:
            answer, status = verdict.answers[-1].answer, Status.REVIEWED
        for target in sorted(answer.targets, key=lambda t: t.key) if answer else ():
            if answer and target.table:
                yield to_pair(
                    (column.table, column.name), target, status, by_domain=answer.by_domain
                )


def needs(review: Review, table: int, pairs: list[Pair]) -> list[Need]:
    """What the CDM tables of the table's step and of its `pairs` still need, beside constants."""
    ledger, cdm, meanings = review.ledger, review.cdm, review.meanings
    step, fed = ledger.verdict(Scope.TABLE, table), {cdm.index[pair.target] for pair in pairs}
    lacking = defaultdict(list)
    for t in sorted(step.chosen | {int(cdm.table_of[j]) for j in fed}):
        own = cdm.tables[t]
        given = fed | ledger.verdict(*ledger.items.flow(table, t)).chosen
        # The event tables of one event share its fields, whichever of them an arrow names.
        one = {*DOMAINS} if step.by_domain and own.name in DOMAINS else {own.name}
        for field in (*needed(own.fields), *filter(_is_event_code, own.fields)):
            j = cdm.index[field.key]
            meaning = meanings.of(j, step.by_domain)
            companions = [k for k in meaning.fields if cdm.fields[k].table in one]
            if given.isdisjoint(companions) and not ledger.verdict(Scope.FIELD, j).settled:
                lacking[meaning].append(own.name)
    return [Need(meaning, tuple(dict.fromkeys(tables))) for meaning, tables in lacking.items()]


def _is_event_code(field: Field) -> bool:
    return field.name == f"{DOMAINS.get(field.table, '').lower()}_concept_id"
