"""The lists of codes that need concepts, which follow from how the columns are mapped."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

from omopmap.etl.planning import Plan, plan
from omopmap.etl.value_lists import ValueList, planned_lists
from omopmap.etl.vocabularies import USUAL_VOCABULARIES
from omopmap.review.ledger.codebook import ColumnCode, column_of
from omopmap.review.pairs import all_pairs
from omopmap.review.requests import StaleError
from omopmap.review.state import Review
from omopmap.schema.cdm import Field
from omopmap.schema.codes import ANY, Allowed, Concept
from omopmap.schema.decision import MAKES_ROW, Target
from omopmap.schema.values import MAIN, UNIT
from omopmap.vocabulary import allowed_for

CARD = 20
"""How many codes a card has at most. A list that fits on one is short."""

_RARELY_USED = {each for ids in USUAL_VOCABULARIES.values() for each in ids}
"""The vocabularies that a build tries unasked, though a source seldom uses their codes."""
_cached: WeakKeyDictionary[object, "CodeLists"] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class CodeList:
    """Codes that are ranked and reviewed together.

    They are one column's values, or a wide table's result columns, or those columns' units.
    """

    table: str
    column: str
    """Empty for a wide table's results or units."""
    codes: Mapping[int, ColumnCode]
    """By position, the commonest first."""
    fields: Mapping[str, Field]
    """The CDM fields that its answers fill, by `ValueRow.field`."""
    vocabularies: tuple[str, ...] = ()
    marked: bool = False
    """Whether each value is also marked for making a row or not, as a yes/no column's is."""

    @cached_property
    def positions(self) -> list[int]:
        return list(self.codes)

    @cached_property
    def places(self) -> dict[int, int]:
        """Each position's place in the list."""
        return {position: n for n, position in enumerate(self.codes)}

    @property
    def first(self) -> int:
        return next(iter(self.codes))

    @property
    def short(self) -> bool:
        return len(self.codes) <= CARD

    @property
    def purpose(self) -> str:
        """The first of its `fields`, which most lists have only one of."""
        return next(iter(self.fields))

    @property
    def several(self) -> bool:
        """Whether a code may have several concepts: each makes an event, or fills its own field."""
        return MAIN in self.fields or len(self.fields) > 1

    @cached_property
    def allowed(self) -> Allowed:
        """The concepts that any of its fields takes."""
        domains = [each.domains for each in self._allowed.values()]
        classes = [each.classes for each in self._allowed.values()]
        return Allowed(
            ANY.domains.union(*domains if all(domains) else ()),
            ANY.classes.union(*classes if all(classes) else ()),
        )

    def fields_for(self, target: Target) -> list[str]:
        """The fields that one target of an answer fills: none if its concept is not allowed.

        An imported target's `group` names its field, as that of Usagi's `MAPS_TO_VALUE` does.
        """
        if not (concept := target.concept):
            return list(self.fields)
        if target.group and target.group not in self.fields:
            return [target.group] if concept.standard else []
        fitting = [name for name, own in self._allowed.items() if _takes(own, concept)]
        if target.group:
            return [name for name in fitting if name == target.group]
        return [MAIN] if MAIN in fitting else fitting

    def overfilled(self, targets: Iterable[Target]) -> Field | None:
        """A field that takes one concept, and to which those targets give several."""
        filled = Counter(name for target in targets for name in self.fields_for(target))
        single = (name for name in self.fields if name != MAIN)
        return next((self.fields[name] for name in single if filled[name] > 1), None)

    def makes_row(self, target: Target) -> bool | None:
        """Whether a value with that target makes a row. None where values are not marked.

        As in a values file, a marked value with no concept makes none unless its answer says so.
        """
        return MAKES_ROW.get(target.key, bool(target.concept) if self.marked else None)

    @cached_property
    def _allowed(self) -> dict[str, Allowed]:
        return {name: allowed_for(field) for name, field in self.fields.items()}

    def card(self, position: int) -> list[int]:
        """The codes that share a card with `position`."""
        start = self.places[position] // CARD * CARD
        return self.positions[start : start + CARD]


@dataclass(frozen=True)
class CodeLists:
    """A source's lists, in the dictionary's order."""

    every: Sequence[CodeList]
    unlisted: Sequence[int]
    """The columns that are looked up, but have no codes listed and no vocabulary named."""
    plan: Plan
    """The ETL plan that they follow from. It has no value maps."""
    _by_column: Mapping[int, Sequence[CodeList]]

    def of_column(self, column: int) -> Sequence[CodeList]:
        """The lists that have a column's values, or the column itself."""
        return self._by_column.get(column, ())

    def holding(self, position: int) -> CodeList | None:
        """The list that has the code at `position`, or None if it is not under review."""
        own = self.of_column(column_of(position))
        return next((each for each in own if position in each.codes), None)

    def __getitem__(self, position: int) -> CodeList:
        if found := self.holding(position):
            return found
        raise StaleError(
            "That code has changed, or its column is no longer a look-up. "
            "Open Codes to see the lists as they are now."
        )


def code_lists(review: Review) -> CodeLists:
    """The lists of this review. That takes an ETL plan, so it is done once for the same pairs."""
    if review.pairs_key not in _cached:
        settled = [pair for pair in all_pairs(review) if pair.settled]
        planned = plan(review.dictionary, review.cdm, settled)
        needs = planned_lists(review.dictionary, planned, settled)
        _cached[review.pairs_key] = _code_lists(review, planned, needs)
    return _cached[review.pairs_key]


def _takes(allowed: Allowed, concept: Concept) -> bool:
    """Whether `allowed` has the concept. One that was imported on trust has no domain or class."""
    facts = (concept.domain, allowed.domains), (concept.concept_class, allowed.classes)
    return concept.standard and all(own in taken for own, taken in facts if own and taken)


def _code_lists(review: Review, planned: Plan, needs: Sequence[ValueList]) -> CodeLists:
    book, index = review.ledger.items.codes, review.dictionary.index
    together = defaultdict(list)
    for need in needs:
        column = need.column
        together[
            (column.table, "", need.field) if need.own else (column.table, column.name)
        ].append(need)
    every, unlisted, by_column = [], [], defaultdict(list)
    for (table, name, *_), own in together.items():
        columns = list(dict.fromkeys(index[need.column.key] for need in own))
        if name:
            codes = book.values(columns[0])
        else:
            results = (book.itself(i, unit=own[0].field == UNIT) for i in columns)
            codes = {each.position: each for each in results}
        fields = {need.field: need.target for need in own}
        named = tuple(dict.fromkeys(each for need in own for each in need.vocabularies))
        if codes:
            every.append(CodeList(table, name, codes, fields, named, any(n.marks for n in own)))
            for i in columns:
                by_column[i].append(every[-1])
        elif set(named) <= _RARELY_USED:
            unlisted += columns
    return CodeLists(every, unlisted, planned, dict(by_column))
