"""Which of a source's columns need their values mapped to concepts, and for which fields."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from omopmap.etl.branches import (
    CONCEPT,
    Branch,
    FieldFeed,
    Term,
    companion,
    fields_by_role,
    is_concept,
    is_source_concept,
    role,
    value_field,
)
from omopmap.etl.feeds import result_column, term_of
from omopmap.etl.inspection import yes_no_column
from omopmap.etl.planning import Plan, Remedy, plan
from omopmap.etl.vocabularies import USUAL_VOCABULARIES
from omopmap.schema.cdm import Cdm, Field
from omopmap.schema.datatypes import Datatype, classify
from omopmap.schema.dictionary import Column, Dictionary
from omopmap.schema.events import DOMAINS
from omopmap.schema.mapping import Pair, Status, vocabulary_ids
from omopmap.schema.values import MAIN, ValueRow

_VALUE, _UNIT = "value_as_concept_id", "unit_concept_id"


@dataclass(frozen=True, slots=True)
class ValueList:
    """A column whose values, or which itself, can be given concepts for one CDM field."""

    column: Column
    field: str
    """The `ValueRow.field` of its answers, such as `concept`, `value`, `unit` or `race`."""
    target: Field
    """The CDM field that its concepts go to."""
    own: bool = False
    """Whether the column itself is mapped, in a row with no code, and not each of its values."""
    marks: bool = False
    """Whether it is a yes/no or checkbox column, of which only marked values make a row."""
    vocabularies: tuple[str, ...] = ()
    """The vocabularies in which a build looks up the codes that have no answer."""


def value_lists(dictionary: Dictionary, cdm: Cdm, pairs: Iterable[Pair]) -> list[ValueList]:
    """List what the value maps of a mapping can answer, in the dictionary's order.

    >>> from omopmap.schema.catalogue import load_cdm
    >>> from omopmap.schema.dictionary import Table
    >>> from omopmap.schema.mapping import Kind
    >>> dictionary = Dictionary((Table("vitals", (Column("vitals", "sbp"),)),))
    >>> pair = Pair("vitals", "sbp", "measurement", "value_as_number", Status.REVIEWED, Kind.COPY)
    >>> [(each.field, each.own) for each in value_lists(dictionary, load_cdm(), [pair])]
    [('concept', True), ('unit', True)]
    """
    pairs = list(pairs)
    return planned_lists(dictionary, plan(dictionary, cdm, pairs), pairs)


def planned_lists(dictionary: Dictionary, planned: Plan, pairs: Iterable[Pair]) -> list[ValueList]:
    """The same, given the plan of `pairs` with no value maps."""
    used = [pair for pair in pairs if pair.target_table and pair.status is not Status.REJECTED]
    cdm = planned.cdm
    finder = _ListFinder(planned)
    found = [each for branch in planned.all_branches for each in finder.of_branch(branch)]
    # A table whose join is not confirmed yet has no branch, but its look-ups are known.
    placed = {pair.source for branch in planned.all_branches for pair in branch.pairs}
    for pair in (p for p in used if p.source_column and p.target_column and p.source not in placed):
        feed = FieldFeed(term_of(pair), vocabulary_ids(pair.vocabulary))
        found += finder.of_lookup(feed, cdm.fields[cdm.index[pair.target]])
    unique: dict[object, ValueList] = {}
    for each in found:
        unique.setdefault((each.column.key, each.field, each.own), each)
    return sorted(unique.values(), key=lambda each: dictionary.index[each.column.key])


def with_fields(rows: Iterable[ValueRow], lists: Iterable[ValueList]) -> list[ValueRow]:
    """Name the field of the codes' rows that name none, where their column has just one list."""
    rows, fields = list(rows), defaultdict(list)
    for each in (each for each in lists if not each.own):
        fields[each.column.key].append(each.field)
    only = {column: own[0] for column, own in fields.items() if len(own) == 1}
    # Beside rows that name that field, the others give the event's own concept.
    named = {row.source for row in rows if row.field != MAIN and row.field == only.get(row.source)}
    return [
        replace(row, field=only.get(row.source, MAIN))
        if row.code and row.field == MAIN and row.source not in named
        else row
        for row in rows
    ]


class _ListFinder:
    def __init__(self, planned: Plan) -> None:
        self._relations = planned.relations
        targets = {branch.target for branch in planned.all_branches}
        self._roles = {target: fields_by_role(planned.cdm, target) for target in targets}
        results = {(result_column(b.feeds), b.group) for b in planned.all_branches}
        self._groups = Counter(term.key for term, _ in results if term)
        self._unmarked = {o.column for o in planned.blockers if o.remedy is Remedy.FIX_FILTER}

    def of_branch(self, branch: Branch) -> Iterator[ValueList]:
        """Yield the lists of a branch's look-ups, and of its result if its table is wide."""
        fields = {name: next(iter(at.values())) for name, at in self._roles[branch.target].items()}
        feeds, event = dict(branch.feeds), branch.target in DOMAINS
        marked = yes_no_column(branch, self._relations, {}) if event else None
        if event and (result := result_column(feeds)):
            yield from self._of_result(result, feeds, fields)
            if CONCEPT in feeds and feeds[CONCEPT].term.key == result.key:
                del feeds[CONCEPT]
        for name in filter(is_concept, fields):
            feed = feeds.get(name)
            if not feed and name != CONCEPT:
                # A value map makes a column that is drawn to a source value feed its concept too.
                text = feeds.get(companion(name, "source_value"))
                answers = name != _VALUE or (text and self._has_answers(text.term, marked))
                feed = text if answers else None
            if feed and feed.term != feed.term.title:
                yield from self.of_lookup(feed, fields[name], marked)
        if marked and marked.column in self._unmarked and not result_column(feeds):
            yield from self._listed(marked, fields[CONCEPT], marks=True)

    def of_lookup(
        self, feed: FieldFeed, target: Field, marked: Term | None = None
    ) -> Iterator[ValueList]:
        """Yield the list of a column whose values are looked up for `target`, if they are."""
        term = feed.term
        vocabularies = feed.vocabularies or USUAL_VOCABULARIES.get(target.name, ())
        gives_id = term.constant or (term.expression and not vocabularies and not feed.implied)
        if is_concept(target.name) and not is_source_concept(target.name) and not gives_id:
            marks = bool(marked and marked.key == term.key)
            yield from self._listed(term, target, marks=marks, vocabularies=vocabularies)

    def _of_result(
        self, result: Term, feeds: dict[str, FieldFeed], fields: dict[str, Field]
    ) -> Iterator[ValueList]:
        """Yield a wide table's lists for its result column's own concept and unit."""

        def is_open(name: str) -> bool:
            feed = feeds.get(name)
            return not feed or (feed.term in (result.bare, result.title) and not feed.vocabularies)

        wide = is_open(CONCEPT) or feeds[CONCEPT].term.constant
        # A column that is the result of several groups has a concept in each: they are constants.
        if not wide or self._groups[result.key] > 1:
            return
        if is_open(CONCEPT):
            yield from self._listed(result, fields[CONCEPT], own=True)
        column, number = self._column(result), feeds.get("value_as_number")
        numeric = number and column and (not number.implied or classify(column.type).numeric)
        if numeric and is_open(_UNIT) and not self._has_answers(result, None):
            yield from self._listed(result, fields[_UNIT], own=True)

    def _has_answers(self, result: Term, marked: Term | None) -> bool:
        """Whether a result column holds answers from a list, and not numbers or free text."""
        if not (column := self._column(result)):
            return False
        listed = column.type in ("category", "checkbox") or classify(column.type) is Datatype.FLAG
        # A measure may list a few special values, such as 999 for "not done".
        coded = column.codes and classify(column.type) is not Datatype.NUMBER
        return bool(listed or coded or (marked and marked.key == result.key))

    def _column(self, term: Term) -> Column | None:
        return self._relations.find(term.table, term.column) if term.column else None

    def _listed(
        self,
        term: Term,
        target: Field,
        *,
        own: bool = False,
        marks: bool = False,
        vocabularies: tuple[str, ...] = (),
    ) -> Iterator[ValueList]:
        if column := self._column(term):
            yield ValueList(column, value_field(role(target)), target, own, marks, vocabularies)
