"""The parts of a plan: a `Branch` for each kind of CDM row, with the source of every value.

A driving table, or driver, is a source table whose rows each make a CDM row. A role is a field's
name, except that the equivalent fields of the event tables share one (see `role`).
"""

import re
from dataclasses import dataclass, field
from functools import cache

from omopmap.etl.relations import Join
from omopmap.schema.cdm import Cdm, Field
from omopmap.schema.events import DOMAINS, part
from omopmap.schema.mapping import Pair, sql_text
from omopmap.schema.names import Key, key
from omopmap.schema.values import MAIN

CONCEPT = "event_concept_id"
"""The role of an event's main concept, whose domain chooses the CDM table."""
RESULTS = ("value_as_number", "value_as_string", "value_source_value", "value_as_concept_id")
DERIVED_TABLES = ("condition_era", "drug_era", "cdm_source")
"""The tables that are derived from the others, and never mapped to."""

_LITERAL = re.compile(r"'(?:[^']|'')*+'|-?[0-9]+(\.[0-9]+)?")
_PARSING = re.compile(r"(?i)\b(STRPTIME|TO_DATE|MAKE_DATE)\b|(\bAS\s+|::)(DATE|TIMESTAMP)")
_CHOOSING = re.compile(r"(?i)\b(CASE|IF|NULLIF)\b")
_UNMARKED_LINKS = {
    ("note_nlp", "note_id"): "note",
    ("cost", "payer_plan_period_id"): "payer_plan_period",
    ("episode", "episode_parent_id"): "episode",
}
ANY_TABLE = "*"
"""The linked table of a field that may refer to any table, such as `cost_event_id`."""


@dataclass(frozen=True, slots=True)
class Term:
    """A value of a source row: a column, or an expression that stands in its place."""

    table: str
    column: str = ""
    expression: str = ""

    @property
    def key(self) -> Key:
        return key(self.table, self.column)

    @property
    def constant(self) -> bool:
        """Whether it is a plain number or text."""
        return bool(_LITERAL.fullmatch(self.expression))

    @property
    def bare(self) -> "Term":
        """Its column, without the expression."""
        return Term(self.table, self.column)

    @property
    def original(self) -> "Term":
        """The raw column if it has one and is no constant; otherwise the term itself."""
        return self.bare if self.column and not self.constant else self

    @property
    def unparsed(self) -> "Term":
        """The raw column if the expression only parses it as a date; otherwise the term."""
        parses = _PARSING.search(self.expression) and not _CHOOSING.search(self.expression)
        return self.original if parses else self

    @property
    def title(self) -> "Term":
        """A constant term whose value is this column's name."""
        return Term(self.table, self.column, sql_text(self.column))


@dataclass(frozen=True, slots=True)
class KeyLink:
    """The keys that a foreign key is matched against."""

    table: str
    keys: tuple[tuple[str, Term], ...]
    """Each source table that drives `table`, with the term that holds its key."""


@dataclass(frozen=True, slots=True)
class FieldFeed:
    """What fills one field."""

    term: Term
    vocabularies: tuple[str, ...] = ()
    rank: int = 0
    """The `precedence` of the pair that it comes from."""
    implied: bool = False
    """Whether it is added by an OMOP convention, and not by a pair of the mapping."""
    link: KeyLink | None = None


@dataclass
class Branch:
    """How each row of a driving table makes one kind of CDM row."""

    source: str
    targets: tuple[str, ...]
    """The CDM tables that its pairs name. There are several if event tables share one event."""
    group: str
    feeds: dict[str, FieldFeed]
    """What fills each field, by role."""
    joins: list[Join]
    variants: dict[tuple[str, str], FieldFeed] = field(default_factory=dict)
    """Feeds that replace those of `feeds` in one target, by that table and the role."""
    filters: dict[str, tuple[Term, ...]] = field(default_factory=dict)
    """For each target, the conditions that a row must meet."""
    present: tuple[Term, ...] = ()
    """If not empty, a row is made only where one of these terms has a value."""
    marked: Term | None = None
    """A yes/no column whose value map says which values make a row."""
    key: tuple[Term, ...] = ()
    """The terms of the source key, from which the row's id is assigned."""
    choice: tuple[str, str] = ("", "")
    """For a branch of one REDCap checkbox choice: the checkbox's name and that choice's code."""
    owners: tuple[tuple[Term, KeyLink], ...] = ()
    """For an address: the links to the people or sites that it belongs to. One must be found."""
    pairs: tuple[Pair, ...] = ()
    """The pairs that it was built from."""

    @property
    def target(self) -> str:
        return self.targets[0]

    @property
    def links(self) -> list[KeyLink]:
        """Every link that its rows use: those of its feeds, its variants and its owners."""
        own = (feed.link for feed in (*self.feeds.values(), *self.variants.values()))
        return [*filter(None, own), *(link for _, link in self.owners)]

    def drop(self, feed: FieldFeed) -> None:
        """Remove a feed, and the feeds that conventions derived from it."""

        def kept(other: FieldFeed) -> bool:
            return other is not feed and not (
                other.implied and other.term == feed.term and other.rank == feed.rank
            )

        self.feeds = {name: other for name, other in self.feeds.items() if kept(other)}
        self.variants = {at: other for at, other in self.variants.items() if kept(other)}
        self.present = tuple(t for t in self.present if t != feed.term or not t.expression)

    def scope(self, table: str) -> list[str]:
        """The tables that an expression of `table` may read, its own first."""
        tables = (table or self.source, self.source, *(join.table for join in self.joins))
        return list(dict.fromkeys(tables))


@cache
def role(field: Field) -> str:
    """Return a field's role: its name, or a name shared with the other event tables' fields.

    >>> role(Field("drug_exposure", "drug_exposure_start_date", "date"))
    'event_date'
    """
    own = part(field)
    return f"event_{own}" if own not in ("", field.name) else field.name


def value_field(name: str) -> str:
    """Return the `ValueRow.field` that stands for a concept field's role.

    >>> value_field("event_concept_id"), value_field("value_as_concept_id")
    ('concept', 'value')
    """
    return MAIN if name == CONCEPT else re.sub(r"^event_|(_as)?_concept_id", "", name)


def fields_by_role(cdm: Cdm, target: str) -> dict[str, dict[str, Field]]:
    """The fields that rows for `target` can reach, by role and then by table."""
    found: dict[str, dict[str, Field]] = {}
    for table in sorted(cdm.tables, key=lambda table: table.name != target):
        if table.name == target or (table.name in DOMAINS and target in DOMAINS):
            for each in table.fields:
                found.setdefault(role(each), {})[table.name] = each
    return found


def is_concept(name: str) -> bool:
    """Whether a field or role holds a concept's id."""
    return "concept_id" in name


def is_source_concept(name: str) -> bool:
    """Whether a field holds a source concept. CDM 5.3's `admitting_source_concept_id` does not."""
    return name.endswith("_source_concept_id") and name != "admitting_source_concept_id"


def is_vocabulary(table: str) -> bool:
    """Whether a CDM table comes with the vocabulary."""
    others = ("vocabulary", "domain", "relationship", "drug_strength", "source_to_concept_map")
    return table in others or table.partition("_")[0] == "concept"


def is_id(field: Field) -> bool:
    """Whether it is a primary key that comes from a key table."""
    return field.primary_key and field.type in ("integer", "bigint")


def linked_table(field: Field) -> str:
    """The table whose ids a field holds, `ANY_TABLE`, or "" if it is no foreign key."""
    if field.primary_key or is_concept(field.name) or field.type not in ("integer", "bigint"):
        return ""
    if re.search(r"(^|_)event_id$|^fact_id_", field.name):
        return ANY_TABLE
    return _UNMARKED_LINKS.get(field.key, field.references)


@cache
def companion(concept: str, suffix: str) -> str:
    """Name the `source_value` or `source_concept_id` role that goes with a concept's role.

    >>> companion("value_as_concept_id", "source_value")
    'value_source_value'
    """
    return re.sub(r"(as_|source_)?concept_id$", suffix, concept)
