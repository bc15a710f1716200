"""A step's concept fields, and the CDM table that an event's concept sends it to."""

from collections.abc import Mapping
from dataclasses import dataclass

from omopmap.etl.branches import (
    CONCEPT,
    Branch,
    FieldFeed,
    Term,
    is_concept,
    is_source_concept,
    value_field,
)
from omopmap.etl.lookups import Lookups
from omopmap.etl.reading import RowReader
from omopmap.etl.staging import Input, QueryLayer, Staging
from omopmap.etl.steps import CDM, WORK, RowFlag
from omopmap.etl.translation import Sort
from omopmap.etl.trees import (
    Tree,
    among,
    case,
    cast,
    column,
    first,
    left_join,
    literal,
    relation,
    sql,
)
from omopmap.etl.vocabularies import USUAL_VOCABULARIES
from omopmap.schema.constants import constant_value
from omopmap.schema.events import DOMAINS
from omopmap.schema.values import NO_VALUES, ValueMaps

WHOLE = "CASE WHEN :n = FLOOR(:n) AND :n BETWEEN :least AND :most THEN ETL_BIGINT(:n) END"
"""An SQL template that gives `:n` as an integer if it is whole and in bounds, or else NULL."""


@dataclass(frozen=True, slots=True)
class FoundConcept:
    """The columns that a look-up gives."""

    concept: Tree
    """NULL where nothing is found."""
    code: Tree | None
    """The source's code, if the field has one."""


class ConceptFields:
    """Adds look-ups to a step: a value map first, then the vocabularies, then a stated id."""

    def __init__(self, staging: Staging, lookups: Lookups, values: ValueMaps) -> None:
        self._staging, self._lookups, self._values = staging, lookups, values
        self._found: dict[str, FoundConcept] = {}
        self._event: tuple[Tree | None, Tree | None] = None, None
        self.answer: Tree | None = None
        """The concept that `Maps to value` gives for the event's code, if it is looked up."""

    def route(self, usual: Tree) -> None:
        """Look up the event's concept, and send the row to its domain's table, or else `usual`."""
        staging, layer = self._staging, self._staging.routing
        code, mapped, coded, stated = self._joins(CONCEPT, layer)
        aliases = [alias for alias in (mapped, coded) if alias]
        ids: list[Tree] = [column("concept_id", alias) for alias in aliases]
        domains: list[Tree] = [column("domain_id", alias) for alias in aliases]
        if stated:
            on = sql("g.concept_id = :id AND g.standard_concept = 'S'", id=stated)
            layer.joins.append(left_join(relation(CDM, "concept", "g"), on))
            ids.append(stated)
            domains.append(column("domain_id", "g"))
        domain = domains[-1] if domains else cast(None, "text")
        if mapped and domains[1:]:
            # The value map's concept takes precedence, even if its domain is unknown.
            domain = case([(sql(":a IS NULL", a=ids[0]), first(*domains[1:]))], domains[0])
        elif domains[1:]:
            domain = first(*domains)
        numbers = {DOMAINS[table]: n for n, table in enumerate(staging.tables)}
        routes = [(sql(":a = :b", a=domain, b=name), n) for name, n in numbers.items()]
        # OMOP keeps in `observation` whatever has no table of its own.
        other = literal(numbers["Observation"]) if "Observation" in numbers else usual
        staging.table = case([(sql(":a IS NULL", a=domain), usual), *routes], other)
        layer.values["etl_table"] = staging.table
        layer.values["etl_part"] = first(*(column("part", a) for a in aliases), literal(1))
        layer.values["etl_concept"] = cast(first(*ids) if ids else None, "integer")
        self._found[CONCEPT] = FoundConcept(column("etl_concept", "r"), code)
        if coded:
            layer.values["etl_source_concept"] = column("source_concept_id", coded)
            unless = sql(":a IS NULL", a=ids[0]) if mapped else sql("1 = 1")
            layer.values["etl_answer"] = case([(unless, column("value_concept_id", coded))])
            self.answer = column("etl_answer", "r")
            self._event = code, self._vocabulary(CONCEPT)

    def find(self, role: str) -> FoundConcept:
        """Add the look-up for a concept field, and return its concept and code."""
        if role in self._found:
            return self._found[role]
        staging = self._staging
        source = is_source_concept(role)
        if source and self.answer and (self._code(role), self._vocabulary(role)) == self._event:
            return FoundConcept(column("etl_source_concept", "r"), self._event[0])
        code, mapped, coded, stated = self._joins(role, staging.converting)
        ids: list[Tree] = [column("concept_id", mapped)] if mapped else []
        ids += [column("source_concept_id" if source else "concept_id", coded)] if coded else []
        ids += [stated] if stated else []
        value = first(*ids) if ids else cast(None, "integer")
        return FoundConcept(staging.add(staging.converting, role, role, lambda: value), code)

    def of_event(self, role: str) -> Tree | None:
        """Return the concept that the event's code has for another field, such as its unit."""
        staging, field = self._staging, value_field(role)

        def number(branch: Branch, feed: FieldFeed) -> Input:
            own, term = branch.feeds.get(role), feed.term
            named = field in self._values.get(term.key, NO_VALUES).concepts
            if not named or (own and own.term.key == term.key):
                return None
            return self._lookups.value_map(term, role, shared=True)

        if role == CONCEPT or not (lookup := staging.of_feeds(CONCEPT, number, "integer")):
            return None
        text = staging.of_feeds(CONCEPT, lambda b, f: number(b, f) and self._listed_code(f.term))
        alias = self._join(staging.converting, "value_maps", lookup, text, " AND ?.part = 1")
        return staging.add(staging.converting, role, alias, lambda: column("concept_id", alias))

    def count(
        self, role: str, fields: Mapping[str, str], concept: Tree, code: Tree, found: Tree
    ) -> None:
        """Add the flags that count a look-up's codes, and keep unmapped codes for the report.

        `found` is NULL for an unmapped code, and 0 for one that people gave "no concept".
        """
        coded = sql("NOT :code IS NULL AND NOT :a IS NULL", code=code, a=concept)
        self._staging.flags += [
            (RowFlag("code", role, fields=fields), coded),
            (
                RowFlag("mapped", role, fields=fields),
                sql(":coded AND :a <> 0", coded=coded, a=concept),
            ),
        ]
        unmapped = case([(sql(":a = 0 AND :b IS NULL", a=concept, b=found), code)])
        self._staging.final.values[f"etl_unmapped_{role}"] = unmapped

    def _joins(self, role: str, layer: QueryLayer) -> tuple[Tree | None, str, str, Tree | None]:
        """Join a field's value map and vocabulary look-up to `layer`.

        Returns the code, the aliases of those two joins (empty if unused), and any concept id that
        the mapping gives directly.
        """
        staging, code, mapped, coded = self._staging, self._code(role), "", ""
        several = role == CONCEPT
        if lookup := staging.of_feeds(role, lambda b, f: self._map(role, b, f), "integer"):
            text = staging.of_feeds(role, lambda b, f: self._mapped_code(role, b, f))
            only = "" if several else " AND ?.part = 1"
            mapped = self._join(layer, "value_maps", lookup, text, only)
        if code and (lookup := self._vocabulary(role)):
            only = f" AND (?.part = 1 OR {mapped}.code IS NULL)" if mapped else ""
            coded = self._join(layer, "codes", lookup, code, only if several else " AND ?.part = 1")
        return (
            code,
            mapped,
            coded,
            staging.of_feeds(role, lambda _, f: self._stated(role, f), "integer"),
        )

    def _join(
        self, layer: QueryLayer, table: str, lookup: Tree, code: Tree | None, only: str
    ) -> str:
        """Join a look-up step to `layer`, and return its alias. In `only`, `?` is that alias."""

        def make(alias: str) -> Tree:
            on = f"{alias}.lookup = :lookup AND {alias}.code = :code{only}".replace("?", alias)
            return left_join(relation(WORK, table, alias), sql(on, lookup=lookup, code=code))

        return self._staging.join(layer, (table, lookup, code), make)  # type: ignore[arg-type]

    def _is_code(self, role: str, feed: FieldFeed) -> bool:
        """Whether the term gives a code to look up. An expression may instead give the id."""
        term = feed.term
        if not term.expression or feed.vocabularies:
            return True
        if term.constant:
            return term == term.title
        return feed.implied or term.key in self._values or role in USUAL_VOCABULARIES

    def _code(self, role: str) -> Tree | None:
        return self._staging.of_feeds(role, lambda _, f: f.term if self._is_code(role, f) else None)

    def _vocabulary(self, role: str) -> Tree | None:
        usual = USUAL_VOCABULARIES.get(role.replace("_source_", "_"), ())

        def number(_: Branch, feed: FieldFeed) -> Input:
            own = feed.vocabularies or (() if feed.term.constant else usual)
            return self._lookups.vocabularies(own)

        return self._staging.of_feeds(role, number, "integer")

    def _stated(self, role: str, feed: FieldFeed) -> Input:
        term = feed.term
        if not term.expression or feed.vocabularies or feed.implied or term == term.title:
            return None
        if term.constant:
            return int(float(constant_value(term.expression)))
        return _stated_id, term, self._is_code(role, feed)

    def _map(self, role: str, branch: Branch, feed: FieldFeed) -> Input:
        term = feed.term
        others = [
            other.term
            for name, other in branch.feeds.items()
            if name != role and is_concept(name) and not is_source_concept(name)
            if other.term.key == term.key and self._is_code(name, other)
        ]
        if is_source_concept(role) or (others and not self._is_code(role, feed)):
            return None
        if term.constant and term != term.title and role != CONCEPT:
            return None
        return self._lookups.value_map(term, role, term in others or term == term.title)

    def _mapped_code(self, role: str, branch: Branch, feed: FieldFeed) -> Input:
        return self._map(role, branch, feed) and self._listed_code(feed.term)

    def _listed_code(self, term: Term) -> Input:
        """The text by which a term is found in its column's value map."""
        if not term.expression or term == term.title:
            return term
        return term.bare if term.constant else (_either_code, term, self._values[term.key].codes)


def _stated_id(reader: RowReader, term: Term, only_number: bool) -> Tree:
    scalar = reader.scalar(term)
    if scalar.sort is Sort.DATE or (only_number and scalar.meaning is not Sort.NUMBER):
        return cast(None, "integer")
    number = sql("ETL_READ_NUMBER(:a)", a=scalar.tree) if scalar.sort is Sort.TEXT else None
    return cast(sql(WHOLE, n=number or scalar.to(Sort.NUMBER), least=0, most=2**31 - 1), "integer")


def _either_code(reader: RowReader, term: Term, codes: tuple[str, ...]) -> Tree:
    """Return the column's own text if the value map lists it, or else its expression's result."""
    own = reader.text(term.bare)
    return case([(among(own, codes), own)], reader.text(term))
