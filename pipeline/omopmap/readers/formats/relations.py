"""Tables as a database has them, in schemas and with partitions, whether from DDL or live."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest

from omopmap.readers import limits
from omopmap.readers.listing import Listing, Place, fill
from omopmap.schema.dictionary import Column


@dataclass(eq=False)
class Relation:
    """A table that is being read. Its columns get its name when it is added to a listing."""

    schema: str
    name: str
    description: str = ""
    columns: dict[str, Column] = field(default_factory=dict)
    parent: "Relation | None" = None
    """The table that it is a partition of, or inherits from."""
    database: str = ""

    @property
    def place(self) -> Place:
        return Place(self.database, self.schema, self.name)

    def define(self, column: Column) -> None:
        """Add a new column. One whose name differs from another's only in case is kept apart."""
        earlier = self.columns.get(column.name.casefold())
        if earlier and earlier.type and earlier.name != column.name:
            self.columns[f'"{column.name}"'] = column
        else:
            self.add(column)

    def drop(self, name: str) -> None:
        if not self.columns.pop(f'"{name}"', None):
            self.columns.pop(name.casefold(), None)

    def rename(self, old: str, new: str) -> None:
        columns, self.columns = self.columns, {}
        renamed = f'"{old}"' if f'"{old}"' in columns else old.casefold()
        for key, column in columns.items():
            self.define(replace(column, name=new) if key == renamed else column)

    def add(self, column: Column) -> None:
        """Add a column, or update one. Later details win, but the first spelling is kept."""
        folded = column.name.casefold()
        if not folded:
            return
        earlier = self.columns.get(folded)
        self.columns[folded] = (
            replace(fill(column, earlier), name=earlier.name) if earlier else column
        )

    def set_primary_key(self, names: Iterable[str]) -> None:
        for name in names:
            self.add(Column("", name, primary_key=True))

    def set_foreign_key(self, names: Sequence[str], table: str, targets: Sequence[str]) -> None:
        for name, target in zip_longest(names, targets[: len(names)], fillvalue=""):
            self.add(Column("", name, references=f"{table}.{target}" if target else table))

    @property
    def root(self) -> "Relation":
        relation = self
        for _ in range(limits.NESTING):
            relation = relation.parent or relation
        return relation


def list_relations(listing: Listing, relations: Sequence[Relation]) -> None:
    """Add tables to a listing, with partitions and inheriting tables folded into their parents."""
    roots = {relation: relation.root for relation in relations}
    names = listing.name_tables(root.place for root in roots.values())
    folded = {r.name: root.name for r, root in roots.items() if r is not root}
    for relation in sorted(relations, key=lambda relation: relation.parent is not None):
        root = roots[relation]
        table = listing.add_table(names[root.place], root.description).name
        for column in relation.columns.values():
            # PostgreSQL repeats a foreign key for each partition of the table that it points to.
            target, dot, name = column.references.partition(".")
            references = folded.get(target, target) + dot + name
            listing.add_column(replace(column, table=table, references=references))
    if folded:
        listing.note(f"folded partitions and inheriting tables into their parents: {len(folded)}")
