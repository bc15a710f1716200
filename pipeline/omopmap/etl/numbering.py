"""Turning staged rows into a CDM table, with ids that stay the same from build to build.

The steps number the rows, record their ids in a key table, and list the id of each source key so
that other tables can link to it.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from sqlglot import exp

from omopmap.etl.branches import fields_by_role, is_concept, is_id, linked_table, role
from omopmap.etl.feeds import LONGEST_SUPPLY
from omopmap.etl.rows import link_join, staged_column
from omopmap.etl.steps import CDM, KEYS, WORK, SqlStep, StagedRows, listed
from omopmap.etl.trees import (
    Tree,
    among,
    any_of,
    case,
    cast,
    caster,
    column,
    first,
    left_join,
    literal,
    nested,
    relation,
    row_number,
    select,
    sql,
    total,
    union,
)
from omopmap.schema.cdm import Cdm, CdmTable, Field
from omopmap.schema.events import DOMAINS

ONE_A_KEY = (
    "person",
    "visit_occurrence",
    "visit_detail",
    "provider",
    "care_site",
    "location",
    "death",
)
"""The tables in which source rows with the same key make one row."""

_BLANKS = {
    "ETL_TEXT": "'-'",
    "ETL_DATE": "ETL_DATE(ETL_LONG_AGO())",
    "ETL_TIMESTAMP": "ETL_LONG_AGO()",
}


def identity_fields(table: CdmTable) -> list[Field]:
    """List the fields that identify a row which has no source key: who, when and what."""
    names = {"person_id", "visit_occurrence_id", "value_source_value", "quantity"}
    if table.name.endswith("_era"):
        names.add(next(f.name for f in table.fields if is_concept(f.name)))
    if table.name != "observation_period":
        for end in ("_date", "_datetime", "_source_value"):
            names.update([f.name for f in table.fields if f.name.endswith(end)][:1])
        names.update(f.name for f in table.fields if role(f) == "event_source_value")
    own = table.name in ("person", "provider", "care_site", "location")
    return [f for f in table.fields if f.name in names and not is_id(f) and not own]


def loaded_rows(cdm: Cdm, table: CdmTable, staged: StagedRows) -> tuple[dict[str, Tree], Tree]:
    """Return a staging step's value for each field of `table`, and the filter for its rows."""
    roles = fields_by_role(cdm, staged.tables[0])
    values: dict[str, Tree] = {}
    for each in table.fields:
        name = staged_column(each, roles[role(each)])
        own = [column(name, "r")] if name in staged.columns else []
        if each.required and is_concept(each.name):
            values[each.name] = first(*own, literal(0))
        elif each.required and each.name.endswith("_end_date"):
            values[each.name] = first(*own, *_end_dates(role(each), staged))
        elif own:
            values[each.name] = own[0]
    where = "r.etl_reason IS NULL" + " AND r.etl_table = :n" * (table.name in DOMAINS)
    return values, sql(where, n=staged.tables.index(table.name))


def _end_dates(name: str, staged: StagedRows) -> Iterator[Tree]:
    """Yield the fallbacks for a required end date: the last day of supply, then the start date."""
    starts = (name.replace("_end_", "_start_"), name.replace("_end_", "_"))
    start = column(next((each for each in starts if each in staged.columns), name), "r")
    if "days_supply" in staged.columns:
        sound = sql("r.days_supply BETWEEN 1 AND :most", most=LONGEST_SUPPLY)
        yield case([(sound, sql("ETL_ADD_DAYS(:a, r.days_supply - 1)", a=start))])
    yield start


@dataclass
class Numbering:
    """Makes the steps for one CDM table."""

    table: CdmTable
    origins: Mapping[int, str]
    """The name of each origin (a set of source keys), by its number in `etl_origin`."""
    by_person: Sequence[int] = ()
    """The origins whose keys may be unique only within a person."""
    parts: list[tuple[dict[str, Tree], Tree, Tree | None]] = field(default_factory=list)
    """For each query that gives rows: its values, its table `r` and its condition."""

    @property
    def name(self) -> str:
        """The name of the step that holds the rows with their ids."""
        return f"numbered_{self.table.name}"

    @property
    def _id(self) -> Field | None:
        return next(filter(is_id, self.table.fields), None)

    @property
    def columns(self) -> dict[str, str]:
        """The columns that any part gives, with their types."""
        given = {name: None for values, *_ in self.parts for name in values}
        types = {f.name: f.type for f in self.table.fields if f.name in given}
        texts = ("etl_key", "etl_late_", "etl_unmapped_")
        own = (name for name in ("etl_origin", "etl_key", *given) if name not in types)
        return types | {name: "text" if name.startswith(texts) else "integer" for name in own}

    def add(self, cdm: Cdm, staged: StagedRows) -> None:
        """Add the rows that a staging step loads into this table."""
        values, where = loaded_rows(cdm, self.table, staged)
        carried = ["etl_origin", "etl_key", "etl_late_", "etl_link_"]
        late = any(name.startswith("etl_late_") for name in staged.columns)
        carried += ["etl_branch"] * (late or self.table.name in ONE_A_KEY)
        # Rows that repeat a key are dropped only at numbering, so their flags are counted there.
        carried += ["etl_flags_", "etl_unmapped_"] * (self.table.name in ONE_A_KEY)
        values |= {
            name: column(name, "r") for name in staged.columns if name.startswith(tuple(carried))
        }
        if staged.tables[0] != self.table.name:
            values = {name: v for name, v in values.items() if not name.startswith("etl_key_")}
        self.parts.append((values, relation(WORK, staged.name, "r"), where))

    def steps(self, links: Mapping[int, bool]) -> Iterator[SqlStep]:
        """Yield the steps that number the rows, record their keys, and list them for links.

        `links` has the number of each link to this table, and whether it stays within one person.
        """
        if self._id:
            note = "A row keeps the id that its key had in an earlier build."
            yield SqlStep(WORK, self.name, self._numbered(True), [note], self._numbered(False))
            yield self._keys()
        else:
            yield SqlStep(WORK, self.name, self._copies())
        if links:
            queries = [self._links(number, personal) for number, personal in links.items()]
            note = "The id for each source key. A key that stands for several rows has none."
            yield SqlStep(WORK, f"links_{self.table.name}", union(queries), [note])

    def late_links(self) -> Iterator[tuple[Field, exp.Join, Tree]]:
        """Yield the field, join and id of each deferred link: one to a table not yet built."""
        for number, each in enumerate(self.table.fields):
            if f"etl_late_{role(each)}" in self.columns:
                key, link = (column(f"etl_{kind}_{role(each)}", "r") for kind in ("late", "link"))
                table = linked_table(each)
                personal = "person_id" in self.columns and table not in (
                    "provider",
                    "care_site",
                    "location",
                )
                person = column("person_id", "r") if personal else literal(0)
                yield (
                    each,
                    link_join(table, f"t{number}", link, key, person),
                    column("id", f"t{number}"),
                )

    def final(self) -> SqlStep:
        """Build the step that fills the CDM table."""
        late, given = list(self.late_links()), self.columns
        values = {
            f.name: column(f.name, "r") if f.name in given else cast(None, f.type)
            for f in self.table.fields
        }
        values |= {each.name: value for each, _, value in late}
        values |= {self._id.name: column("etl_id", "r")} if self._id else {}
        where = sql("r.etl_repeat = 0") if self.table.name in ONE_A_KEY else None
        query = select(values, relation(WORK, self.name, "r"), (j for _, j, _ in late), where)
        return SqlStep(CDM, self.table.name, query, fields=self.table.fields)

    def _rows(self) -> Tree:
        types = self.columns
        queries = [
            select({n: values.get(n) or cast(None, t) for n, t in types.items()}, table, (), where)
            for values, table, where in self.parts
        ]
        return nested(union(queries), "r")

    def _identity(self) -> dict[str, tuple[Tree, str]]:
        """Return a row's value and type for each identifying column of the key table."""
        found = {"source_key": (column("etl_key", "r"), "text")}
        keyed = any("etl_key" in values for values, *_ in self.parts)
        identity: dict[str, tuple[Tree, str]] = dict(found)
        for each in identity_fields(self.table):
            value = column(each.name, "r") if each.name in self.columns else cast(None, each.type)
            needed = [sql("r.etl_key IS NULL")]
            if each.name == "person_id" and self.by_person:
                needed.append(among(column("etl_origin", "r"), self.by_person))
            kept = case([(any_of(needed), value)]) if keyed else value
            identity[each.name] = kept, each.type
        return identity

    def _order(self) -> list[Tree]:
        """Order by all of a row's values, so that every database gives the same ids."""
        types = self.columns
        # A column that no part gives, or that is one constant, would only slow the sort.
        given = {name: {values.get(name) for values, *_ in self.parts} for name in types}
        varied = (n for n, own in given.items() if len(own) > 1 or _varies(*own))
        names = sorted(varied, key=lambda name: (name != "person_id", types[name] != "date"))
        order = [_sortable(column(name, "r"), types[name]) for name in names]
        if self.table.name in ONE_A_KEY:
            # Of the rows with one key, the earliest is kept, and then the fullest.
            fields = [f for f in self.table.fields if f.name in names and not f.required]
            blanks = (
                sql("CASE WHEN :a IS NULL THEN 1 ELSE 0 END", a=column(f.name, "r")) for f in fields
            )
            place = sum(name == "person_id" or types[name] == "date" for name in names)
            order[place:place] = [total(blanks)] if fields else []
        return order or [column("etl_origin", "r")]

    def _copies(self) -> exp.Select:
        """Select the rows, numbering those that have the same identity."""
        if self.table.name == "death":
            copy = row_number([column("person_id", "r")], self._order())
            return select({"etl_repeat": sql(":n - 1", n=copy)}, self._rows(), keep="r")
        if not self._id:
            return select({}, self._rows(), keep="r")
        same = [column("etl_origin", "r"), *(value for value, _ in self._identity().values())]
        query = select({"etl_number": row_number(same, self._order())}, self._rows(), keep="r")
        values: dict[str, Tree] = {"etl_copy": column("etl_number", "r")}
        if self.table.name in ONE_A_KEY:
            values["etl_copy"] = sql("CASE WHEN r.etl_key IS NULL THEN r.etl_number ELSE 1 END")
            values["etl_repeat"] = sql(
                "CASE WHEN r.etl_key IS NULL THEN 0 ELSE r.etl_number - 1 END"
            )
        return select(values, nested(query, "r"), keep="r")

    def _numbered(self, earlier: bool) -> exp.Select:
        single = self.table.name in ONE_A_KEY
        identity = self._identity()
        order = self._order()
        if single:
            same = (_sortable(value, datatype) for value, datatype in identity.values())
            order = [column("etl_origin", "r"), *same, column("etl_copy", "r")]
        number = row_number([sql("CASE WHEN k.id IS NULL THEN 1 END")] * earlier, order)
        if single:
            number.set("this", exp.DenseRank())
        rows = nested(self._copies(), "r") if single or earlier else self._rows()
        if not earlier:
            return select({"etl_id": cast(number, "integer")}, rows, keep="r")
        on = [sql("k.etl_origin = r.etl_origin AND k.etl_copy = r.etl_copy")]
        for name, (value, datatype) in identity.items():
            blank = sql(_BLANKS.get(caster(datatype), "-1"))
            on.append(sql(":a = :b", a=first(column(name, "k"), blank), b=first(value, blank)))
        value = cast(sql("COALESCE(k.id, m.last_id + :n)", n=number), "integer")
        joins = [self._last_id(), left_join(self._earlier(list(identity)), *on)]
        return select({"etl_id": value}, rows, joins, keep="r")

    def _origins(self) -> Tree:
        rows: list[list[str | int]] = [[number, text] for number, text in self.origins.items()]
        return listed(rows, {"etl_origin": "integer", "origin": "text"}, "o")

    def _last_id(self) -> exp.Join:
        last = select({"last_id": sql("COALESCE(MAX(id), 0)")}, relation(KEYS, self.table.name))
        return exp.Join(this=nested(last, "m"), kind="CROSS")

    def _earlier(self, names: Sequence[str]) -> Tree:
        same = [column(name, "k") for name in ("origin", *names)]
        values = {
            "etl_origin": column("etl_origin", "o"),
            "etl_copy": row_number(same, [column("id", "k")]),
        }
        join = exp.Join(this=self._origins(), on=sql("o.origin = k.origin"))
        return nested(select(values, relation(KEYS, self.table.name, "k"), [join], keep="k"), "k")

    def _keys(self) -> SqlStep:
        identity = self._identity()
        values = {"id": column("etl_id", "r"), "origin": column("origin", "o")}
        own: dict[str, Tree] = {name: value for name, (value, _) in identity.items()}
        types = {"id": "integer", "origin": "text"} | {n: t for n, (_, t) in identity.items()}
        join = exp.Join(this=self._origins(), on=sql("o.etl_origin = r.etl_origin"))
        firsts = ["r.etl_repeat = 0"] * (self.table.name in ONE_A_KEY)

        def query(joins: list[exp.Join], conditions: list[str]) -> exp.Select:
            where = sql(" AND ".join(conditions)) if conditions else None
            return select({**values, **own}, relation(WORK, self.name, "r"), joins, where)

        return SqlStep(
            KEYS,
            self.table.name,
            query([join, self._last_id()], [*firsts, "r.etl_id > m.last_id"]),
            ["Keep this table: it holds the id of every row that was ever built."],
            query([join], firsts),
            [Field(self.table.name, name, datatype) for name, datatype in types.items()],
        )

    def _links(self, number: int, personal: bool) -> exp.Query:
        key, single = f"r.etl_key_{number}", self.table.name in ONE_A_KEY
        person = "r.person_id" if personal else "0"
        # A key with several ids gets none, except in event tables, where a code may make many rows.
        found = "MIN(r.etl_id)"
        if self.table.name not in DOMAINS:
            found = f"CASE WHEN {found} = MAX(r.etl_id) THEN {found} END"
        # A row that repeats a key shares the id of the row that is kept, which may be another's.
        kept = "JOIN :kept ON k.etl_id = r.etl_id AND k.person_id = r.person_id"
        kept += " AND k.etl_repeat = 0"
        query: exp.Query = sql(
            f"SELECT {number} AS link, {key} AS source_key, {person} AS person_id, "
            f"{found} AS id{', MIN(r.etl_repeat) AS etl_repeat' * single} "
            f"FROM :rows {kept * (personal and single)} "
            f"WHERE NOT {key} IS NULL GROUP BY {key}{', r.person_id' * personal}",
            rows=relation(WORK, self.name, "r"),
            kept=relation(WORK, self.name, "k"),
        )
        return query


def _sortable(value: Tree, datatype: str) -> Tree:
    return literal(sql("ETL_BYTE_ORDER(:a)", a=value)) if caster(datatype) == "ETL_TEXT" else value


def _varies(value: Tree | None) -> bool:
    return bool(value and value.find(exp.Column))
