"""Saying it once: a column's answer, carried to the other columns that have its name."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from omopmap.review.answers import by_table_rule, has_own_answer, in_order, usual_target
from omopmap.review.companions import tables_fed
from omopmap.review.meanings import goes_by_domain, guessed_meanings, meaning_targets
from omopmap.review.state import Review
from omopmap.schema.decision import Answer, Scope, Target
from omopmap.schema.meanings import FieldForm, Folded, Meaning, form_of
from omopmap.schema.names import key


class Namesake(NamedTuple):
    """A column that is offered the answer of another of its name."""

    column: int
    answer: Answer | None
    """That answer, in the CDM tables that its own table feeds. None if it has no place there."""
    selected: bool
    """Whether it is ticked. A card does not tick one that the matcher reads differently."""


def unanswered_namesakes(review: Review, column: int) -> list[int]:
    """The other columns of that name, in any case, that no one has answered or annotated."""
    dictionary, found = review.dictionary, []
    for table in dictionary.tables:
        i = dictionary.index.get(key(table.name, dictionary.columns[column].name), column)
        if i != column and is_unanswered(review, i):
            found.append(i)
    return found


def is_unanswered(review: Review, column: int) -> bool:
    """Whether no one has answered or annotated the column."""
    verdict = review.ledger.verdict(Scope.COLUMN, column)
    return not (verdict.answers or verdict.disputed or has_own_answer(verdict))


def are_namesakes(review: Review, column: int, other: int) -> bool:
    """Whether two different columns have the same name, in any case."""
    columns = review.dictionary.columns
    return column != other and columns[column].key[1] == columns[other].key[1]


def namesakes(review: Review, column: int, answer: Answer | None) -> list[Namesake]:
    """The unanswered columns of that name, each with what `answer` is for it."""
    if not (others := unanswered_namesakes(review, column)):
        return []
    targets = in_order(answer.targets if answer else (), review.cdm)
    lines = review.meanings.fold(targets, bool(answer and answer.by_domain))
    usual = [_is_usual(review, column, line) for line in lines]
    meant = {line.meaning.purpose for line in lines if line.meaning}
    read_as, found = _guessed_purposes(review, column), []
    for i in others:
        carried = [[*_carried(review, i, *each)] for each in zip(lines, usual, strict=True)]
        if carried and all(carried):
            own = {(t.key, t.group): t for line in carried for t in line}
            alike = _guessed_purposes(review, i) in (meant, read_as, None)
            selected = alike and not review.ledger.verdict(Scope.COLUMN, i).proposal
            found.append(Namesake(i, by_table_rule(review, i, list(own.values())), selected))
        else:
            found.append(Namesake(i, None, selected=False))
    return found


def _guessed_purposes(review: Review, column: int) -> set[str] | None:
    guess = guessed_meanings(review, column)
    return None if guess is None else {meaning.purpose for meaning in guess}


def _is_usual(review: Review, column: int, line: Folded[Target]) -> bool:
    """Whether a line has the forms that one tick gives, so that no one chose them."""
    ticked = meaning_targets(review, column, line.meaning) if line.meaning else []
    return {_form(review, t) for t in ticked} == {_form(review, t) for t in line.arrows if t.table}


def _carried(review: Review, column: int, line: Folded[Target], usual: bool) -> Iterator[Target]:
    """The targets that say for `column` what `line` says, with the same details."""
    rejected = review.ledger.verdict(Scope.COLUMN, column).rejected
    if not line.meaning:
        yield from line.arrows
    elif meaning := _counterpart(review, column, line.meaning):
        given = {_form(review, target): target for target in line.arrows}
        targets = meaning_targets(review, column, meaning)
        if not usual and not meaning.link:
            every = (usual_target(review, column, j) for j in meaning.fields)
            targets = [target for target in every if _form(review, target) in given]
        for target in (t for t in targets if review.cdm.index[t.key] not in rejected):
            if like := given.get(_form(review, target)):
                yield replace(like, table=target.table, name=target.name, score=None)
            else:
                yield replace(target, group=line.group, logic=line.arrows[0].logic)


def _counterpart(review: Review, column: int, meaning: Meaning) -> Meaning | None:
    """The likeliest meaning with that purpose in the CDM tables that the column's table feeds."""
    cdm, meanings, row = review.cdm, review.meanings, review.live.probability[column]
    fed = tables_fed(review, review.dictionary.table_of[column])
    alike = [meaning] if meaning.link else (m for m in meanings.all if m.purpose == meaning.purpose)
    fields = [j for each in alike for j in each.fields if cdm.table_of[j] in fed]
    if not fields:
        return None
    return meanings.of(max(fields, key=lambda j: row[j]), goes_by_domain(review, column))


def _form(review: Review, target: Target) -> FieldForm:
    return form_of(review.cdm.fields[review.cdm.index[target.key]])
