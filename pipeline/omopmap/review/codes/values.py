"""The value maps that people's answers on codes add up to."""

from collections.abc import Iterator

from omopmap.review.codes.lists import CodeList, code_lists
from omopmap.review.codes.states import code_states
from omopmap.review.state import Review
from omopmap.schema.values import ValueRow


def value_rows(review: Review) -> tuple[ValueRow, ...]:
    """A row for each concept of each reviewed code. Guesses and disputes make none.

    They go by column and code, so a new frequency does not change a draft's digest.
    """
    rows = (row for listed in code_lists(review).every for row in _rows(review, listed))
    index = review.dictionary.index
    return tuple(sorted(rows, key=lambda row: (index[row.source], row.code, row.field)))


def _rows(review: Review, listed: CodeList) -> Iterator[ValueRow]:
    ledger = review.ledger
    for at, state in code_states(review, listed).items():
        if state != "reviewed":
            continue
        own, verdict = listed.codes[at], ledger.codes[at]
        column = review.dictionary.columns[own.column]
        for target, field in ((t, f) for t in verdict.targets for f in listed.fields_for(t)):
            chances = (ledger.chance(answer, target) for answer in verdict.answers)
            row = ValueRow(
                column.table,
                column.name,
                own.text,
                0,
                field=field,
                makes_row=listed.makes_row(target),
                name=own.code.name,
                context=own.code.context,
                frequency=own.code.frequency,
                probability=max((p for p in chances if p is not None), default=None),
                decided_by=", ".join(dict.fromkeys(answer.author for answer in verdict.answers)),
                decided_at=verdict.answers[-1].at,
                comment=target.logic,
            )
            yield row.of(target.concept) if target.concept else row
