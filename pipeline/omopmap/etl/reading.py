"""SQL for reading a branch's source: the driving row, the rows joined to it, and their values."""

from collections.abc import Iterable, Mapping, Sequence

from sqlglot import exp

from omopmap.etl.branches import Branch, Term
from omopmap.etl.relations import Join, Relations
from omopmap.etl.steps import WORK, Names, SourceTable
from omopmap.etl.translation import Scalar, Sort, columns_of, translate
from omopmap.etl.trees import (
    Tree,
    all_of,
    case,
    cast,
    column,
    concatenated,
    left_join,
    nested,
    relation,
    select,
    sql,
)
from omopmap.schema.constants import constant_value
from omopmap.schema.dictionary import Column, checkbox_column

Checkboxes = Mapping[str, Sequence[str]]
"""By a REDCap checkbox's name in lower case, its codes: each has a column such as `race___1`."""


class SourceTables:
    """Records which source tables and columns are read, and names them in the working tables."""

    def __init__(self, relations: Relations, checkboxes: Checkboxes) -> None:
        self.relations, self.checkboxes = relations, checkboxes
        self.read: dict[str, SourceTable] = {}
        self._tables = Names()
        self._columns: dict[str, Names] = {}

    def table(self, name: str) -> SourceTable:
        """Return the working table that holds a source table's rows, adding it if need be."""
        name = "" if self.relations.flat else name
        if name not in self.read:
            self.read[name] = SourceTable(name, self._tables.new("source", name or "records"))
            self._columns[name] = Names()
        return self.read[name]

    def column(self, wanted: Column) -> str:
        """Return a source column's name in its working table, and mark it as read."""
        table = self.table(wanted.table)
        if wanted not in table.columns:
            table.columns[wanted] = self._columns[table.table].new("c", wanted.name)
        return table.columns[wanted]


class RowReader:
    """Builds the values of one branch, and then the FROM clause that they need."""

    def __init__(self, sources: SourceTables, branch: Branch) -> None:
        self._sources, self._branch, self._relations = sources, branch, sources.relations
        self.joins = {join.table: join for join in branch.joins if join.on}
        self._aliases = {table: f"j{n}" for n, table in enumerate(self.joins, 1)}
        self._wanted: dict[str, dict[str, None]] = {table: {} for table in self.joins}

    def scalar(self, term: Term) -> Scalar:
        """A term's value."""
        if term.constant:
            return Scalar(cast(constant_value(term.expression) or None, "text"), Sort.TEXT)
        if not term.expression:
            return Scalar(
                self._read(self._relations.resolve("", term.column, [term.table])), Sort.TEXT
            )
        scope = self._branch.scope(term.table)

        def read(table: str, name: str) -> tuple[Tree, Column]:
            found = self._relations.resolve(table, name, scope)
            return self._read(found), found

        return translate(term.expression, read)

    def text(self, term: Term) -> Tree:
        """A term's value as text, with NULL for none."""
        scalar = self.scalar(term)
        if scalar.sort is Sort.TEXT and term.expression and not term.constant:
            return cast(sql("NULLIF(TRIM(:a), '')", a=scalar.tree), "text")
        return scalar.to(Sort.TEXT)

    def holds(self, terms: Iterable[Term]) -> Tree:
        """Build the condition that a row meets all these filters."""
        forms = [j for j in self._branch.joins if not j.on]
        own = [*terms, *(Term(j.table, "", text) for j in forms for text in j.conditions)]
        # The brackets keep a filter such as `1` from being read as a constant.
        return all_of(
            self.scalar(Term(t.table, "", f"({t.expression}\n)")).to(Sort.TRUTH) for t in own
        )

    def matches(self, table: str) -> Tree:
        """How many different rows of a joined table pass its filter; NULL where none is found."""
        return column("etl_matches", self._aliases[table])

    def key_of(self, table: str) -> Tree:
        """Return the driving side's key in the join to `table`."""
        return self._read(self.joins[table].on[0][1])

    def select(self, values: Mapping[str, Tree], where: Tree | None) -> exp.Select:
        """Build the SELECT of `values` from the driving table and its joins."""
        links = {
            table: [
                sql(":a = :b", a=column(self._sources.column(own), alias), b=self._read(other))
                for own, other in self.joins[table].on
            ]
            for table, alias in self._aliases.items()
        }
        joins = [left_join(self._joined(self.joins[table]), *on) for table, on in links.items()]
        driver = relation(WORK, self._sources.table(self._branch.source).name, "s")
        return select(values, driver, joins, where)

    def _read(self, wanted: Column) -> Tree:
        if codes := self._sources.checkboxes.get(wanted.name.lower()):
            return self._ticked(wanted, codes)
        name = self._sources.column(wanted)
        if wanted.table in self.joins:
            self._wanted[wanted.table][name] = None
        return column(name, self._aliases.get(wanted.table, "s"))

    def _ticked(self, checkbox: Column, codes: Sequence[str]) -> Tree:
        """The code of the branch's own choice if it is ticked, or else all the ticked codes."""

        def ticked(code: str, text: str) -> Tree:
            box = self._read(Column(checkbox.table, checkbox_column(checkbox.name, code)))
            return case([(sql("LOWER(:a) IN ('1', 'checked')", a=box), text)])

        name, code = self._branch.choice
        if name == checkbox.name:
            return ticked(code, code)
        parts = (sql("COALESCE(:a, '')", a=ticked(code, f",{code}")) for code in codes)
        tree: Tree = sql("NULLIF(SUBSTRING(:a, 2, 4000), '')", a=concatenated(parts))
        return tree

    def _joined(self, join: Join) -> Tree:
        """Reduce a joined table to one row per key, so that the join cannot multiply rows."""

        def read(table: str, name: str) -> tuple[Tree, Column]:
            found = self._relations.resolve(table, name, [join.table])
            return column(self._sources.column(found), "t"), found

        keys = {self._sources.column(own): None for own, _ in join.on}
        others = [name for name in self._wanted[join.table] if name not in keys]
        texts = [*join.conditions, *self._own_filters(join.table)]
        passes = case([(all_of(translate(text, read).to(Sort.TRUTH) for text in texts), 1)])
        table = relation(WORK, self._sources.table(join.table).name, "t")
        values: dict[str, Tree] = {name: column(name, "t") for name in (*keys, *others)}
        rows = select(values | {"etl_passes": passes}, table).distinct(copy=False)
        values = {name: column(name) for name in keys}
        values["etl_matches"] = sql("COUNT(etl_passes)")
        values |= {n: sql("MIN(CASE WHEN etl_passes = 1 THEN :a END)", a=column(n)) for n in others}
        grouped = select(values, nested(rows, "d")).group_by(*map(column, keys), copy=False)
        return nested(grouped, self._aliases[join.table])

    def _own_filters(self, table: str) -> list[str]:
        """Return the parts of the filter that can be applied to `table` before the join."""
        import sqlglot

        filters = set(self._branch.filters.values())
        found = []
        for term in filters.pop() if len(filters) == 1 else ():
            whole = sqlglot.parse_one(term.expression, read="duckdb").unnest()
            for part in whole.flatten() if isinstance(whole, exp.And) else [whole]:
                text = part.sql("duckdb", comments=False)
                columns = columns_of(text, self._relations, self._branch.scope(term.table))
                # A condition that may be true of NULLs cannot be moved: it would pass a row that
                # lost its match.
                lenient = part.find(exp.Func, exp.Null, exp.Is, exp.NullSafeNEQ, exp.NullSafeEQ)
                if {c.table for c in columns} == {table} and not lenient and "''" not in text:
                    found.append(text)
        return found
