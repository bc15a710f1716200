"""Which of a meaning's fields one tick supplies for a column.

The CDM's conventions choose by the column's type. What the team chose for like columns comes
before them, and a field that another column of the table feeds is left to that column.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable
from functools import cached_property
from weakref import WeakKeyDictionary, proxy

import numpy as np

from omopmap.etl.vocabularies import propose_vocabulary
from omopmap.review.state import Review
from omopmap.schema.datatypes import Datatype, classify
from omopmap.schema.decision import Scope
from omopmap.schema.dictionary import Column
from omopmap.schema.events import DOMAINS
from omopmap.schema.meanings import FieldForm, Meaning, form_of

LIKELY = 0.5
"""The probability from which a guess is ticked in advance. It is high, as one key accepts it."""

Forms = frozenset[FieldForm]

_CLOCK = re.compile(r"datetime|timestamp|dt_?tm|date\W+(and\W+)?time|_(at|ts)\b")
_BIRTH_PARTS = {
    FieldForm.YEAR: r"year|(?<![a-z])(yr|yob|yyyy)|yr\b",
    FieldForm.MONTH: r"month|(?<![a-z])(mo|mob|mm|mth)(?![a-z])",
    FieldForm.DAY: r"(?<!birth)day|(?<![a-z])(dd|dy)(?![a-z])",
}


def usual_forms(column: Column, purpose: str, forms: Collection[FieldForm]) -> Forms:
    """Those of a meaning's `forms` that the CDM's conventions fill from such a column.

    >>> forms = FieldForm.DATE, FieldForm.DATETIME
    >>> [len(usual_forms(Column("t", "seen", own), "date", forms)) for own in ("date", "timestamp")]
    [1, 2]
    """
    usual = set(forms)
    if purpose == "birth":
        usual = _birth_forms(column) or usual
    elif FieldForm.DATE in forms:
        usual = _date_forms(column, forms)
    elif purpose and not propose_vocabulary(column):
        usual.discard(FieldForm.SOURCE_CONCEPT)  # Only a vocabulary has source concepts.
    return frozenset(usual.intersection(forms) or forms)


def _date_forms(column: Column, forms: Collection[FieldForm]) -> set[FieldForm]:
    declared = column.type.casefold()
    if re.match(r"time(?!stamp)", declared):
        return {FieldForm.TIME if FieldForm.TIME in forms else FieldForm.DATETIME}
    text = declared if declared == "date" else f"{declared} {column.name} {column.description}"
    timed = _CLOCK.search(text.casefold()) or (
        declared != "date" and "time" in column.name.casefold()
    )
    return {FieldForm.DATE, FieldForm.DATETIME} if timed else {FieldForm.DATE}


def _birth_forms(column: Column) -> set[FieldForm]:
    """The parts of a date of birth that a column holds; none if it holds the whole date."""
    datatype, name = classify(column.type), column.name.casefold()
    if datatype is Datatype.DATE:
        return set()
    for text in (name, re.split(r"[.,;(]", column.description.casefold())[0]):
        if re.search("date|dob", text):
            return set()
        parts = {form for form, pattern in _BIRTH_PARTS.items() if re.search(pattern, text)}
        if parts:
            return parts if len(parts) == 1 else set()
    return {FieldForm.YEAR} if datatype.numeric else set()


def companions(
    review: Review, column: int, meaning: Meaning, group_of: Callable[[int], str]
) -> list[int]:
    """The fields that a tick on `meaning` supplies. `group_of` gives each field's group."""
    team, verdict = _team(review), review.ledger.verdict(Scope.COLUMN, column)
    # So a second steward who picks the same meaning agrees with the first.
    said = {review.cdm.index.get(t.key) for d in verdict.answers[-1:] for t in d.targets}
    if kept := [j for j in meaning.fields if j in said]:
        return kept
    allowed = [j for j in meaning.fields if j not in verdict.rejected] or [*meaning.fields]
    if meaning.link:
        allowed = _in_tables_fed(review, column, allowed)
    likeness = team.likeness(column, meaning, allowed)
    forms = team.habits.get(likeness, likeness[1])
    wanted = [j for j in allowed if form_of(review.cdm.fields[j]) in forms] or allowed
    table = review.dictionary.table_of[column]
    free = [j for j in wanted if not team.feeders.get((table, j, group_of(j)), set()) - {column}]
    if meaning.link:
        free = [j for j in free if not _likelier_elsewhere(review, column, j)]
        # A second key of a person or place is its number in the source.
        free = free or [j for j in wanted if form_of(review.cdm.fields[j]) is not FieldForm.ID]
    return free or wanted


def tables_fed(review: Review, table: int) -> Collection[int]:
    """The CDM tables that a source table feeds: by its step, or else by the matcher's guess."""
    verdict = review.ledger.verdict(Scope.TABLE, table)
    if verdict.settled:
        return verdict.chosen
    return np.flatnonzero(review.live.feeds[table] >= LIKELY).tolist()


def _in_tables_fed(review: Review, column: int, fields: list[int]) -> list[int]:
    """A link's fields in the CDM tables that the column's table feeds, or else in the likeliest."""
    table_of, row = review.cdm.table_of, review.scores.probability[column]
    fed = {*tables_fed(review, review.dictionary.table_of[column])}
    if fed.isdisjoint(table_of[j] for j in fields):
        fed = {table_of[max(fields, key=lambda j: row[j])]}
    return [j for j in fields if table_of[j] in fed]


def _likelier_elsewhere(review: Review, column: int, field: int) -> bool:
    """Whether the matcher expects another column of the table to feed `field`, and not this one.

    So `patient_id` gets `person_id`, and `mrn` gets `person_source_value`.
    """
    span = review.ledger.items.spans[review.dictionary.table_of[column]]
    chances = review.live.probability[:, field]
    return bool(chances[column] < LIKELY <= chances[span.start : span.stop].max())


class _TeamChoices:
    """What a review's settled answers say about companions."""

    def __init__(self, review: Review) -> None:
        self._review: Review = proxy(review)

    def likeness(self, column: int, meaning: Meaning, fields: Iterable[int]) -> tuple[str, Forms]:
        """What like columns share: a kind of meaning, and the forms that conventions give them."""
        forms = self._forms(fields)
        usual = usual_forms(self._review.dictionary.columns[column], meaning.purpose, forms)
        if FieldForm.DATE in forms:
            return "date and time" if len(forms) > 1 else "date", usual
        return f"{'' if meaning.table in DOMAINS else meaning.table}.{meaning.purpose}", usual

    @cached_property
    def feeders(self) -> dict[tuple[int, int, str], set[int]]:
        """For each source table, field and group, the columns that feed it."""
        review, found = self._review, defaultdict(set)
        for i, verdict in review.ledger.columns.items():
            for target in verdict.targets if verdict.chosen else ():
                field = review.cdm.index[target.key]
                found[review.dictionary.table_of[i], field, target.group].add(i)
        return found

    @cached_property
    def habits(self) -> dict[tuple[str, Forms], Forms]:
        """For each likeness, the forms that were chosen most often; on a tie, most recently.

        Each source table has one vote. Columns that share out one meaning, such as a code and its
        name, show no habit, and neither do fields with expressions, as in a wide table.
        """
        review, alike = self._review, defaultdict(list)
        for i, verdict in review.ledger.columns.items():
            for line in review.meanings.fold(verdict.targets, verdict.by_domain):
                if line.meaning and not any(target.expression for target in line.arrows):
                    fields = [review.cdm.index[target.key] for target in line.arrows]
                    at = review.dictionary.table_of[i], line.meaning, line.group
                    alike[at].append((verdict.answers[-1].number, i, fields))
        votes = {}
        for (table, meaning, _), own in alike.items():
            number, i, fields = max(own)
            if len({self._forms(fields) for *_, fields in own}) == 1:
                tables = {review.cdm.table_of[j] for j in fields}
                offered = [j for j in meaning.fields if review.cdm.table_of[j] in tables]
                votes[table, self.likeness(i, meaning, offered), self._forms(fields)] = number
        counts = Counter(vote[1:] for vote in votes)
        ranked = sorted(votes, key=lambda vote: (counts[vote[1:]], votes[vote]))
        return {likeness: forms for _, likeness, forms in ranked}

    def _forms(self, fields: Iterable[int]) -> Forms:
        return frozenset(form_of(self._review.cdm.fields[j]) for j in fields)


_teams: WeakKeyDictionary[Review, _TeamChoices] = WeakKeyDictionary()


def _team(review: Review) -> _TeamChoices:
    return _teams.setdefault(review, _TeamChoices(review))
