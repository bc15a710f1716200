"""Following a script's statements, to find the tables that exist at its end."""

from omopmap.readers import limits
from omopmap.readers.formats.ddl.clause import Clause
from omopmap.readers.formats.ddl.elements import read_column, read_element
from omopmap.readers.formats.ddl.statements import Switch
from omopmap.readers.formats.relations import Relation, list_relations
from omopmap.readers.listing import Listing, Place
from omopmap.schema.dictionary import Column

_PROPERTY = (
    *("name", "value", "level0type", "level0name"),
    *("level1type", "level1name", "level2type", "level2name"),
)


class Script:
    def __init__(self, listing: Listing) -> None:
        self.listing = listing
        self.named: dict[str, list[Relation]] = {}
        """Every table that the script mentions, by its case-folded name without the schema."""
        self.created: dict[Relation, None] = {}
        self.quoted: set[Relation] = set()
        """Tables that were created under a quoted name, in which case matters."""
        self.dropped: dict[Place, set[str]] = {}
        """The columns of tables that were created and then dropped."""
        self.database = self.schema = ""
        """The current database and schema, for table names that give none."""
        self.size = 0

    def run(self, statement: Clause | Switch) -> None:
        if isinstance(statement, Switch):
            self.database = self.database if statement.database is None else statement.database
            self.schema = self.schema if statement.schema is None else statement.schema
        elif statement.take("CREATE"):
            self._create(statement)
        elif statement.take("ALTER", "TABLE"):
            self._alter(statement)
        elif statement.take("DROP", "TABLE"):
            self._drop(statement)
        elif statement.take("COMMENT"):
            self._comment(statement)
        else:
            self._property(statement)

    def finish(self) -> Listing:
        listing = self.listing
        others = [r for rs in self.named.values() for r in rs if r not in self.created]
        others = [relation for relation in others if relation.columns or relation.description]
        if not self.created and not others:
            raise listing.document.error(
                "This SQL has no CREATE TABLE with columns, and no comments on tables.",
                "Export the schema, for instance with pg_dump --schema-only.",
            )
        list_relations(listing, list(self.created))
        # Comments on tables that this script does not create only describe them.
        listing.describes = not self.created
        if others and self.created:
            listing.defined_elsewhere = Listing(listing.document, listing.format)
        list_relations(
            listing.defined_elsewhere or listing, [r for r in others if r.parent is None]
        )
        return listing

    def _relation(
        self, path: list[str], *, creating: bool = False, quoted: bool | None = None
    ) -> Relation:
        """Find the table of that name, or add it. A name without a schema matches any schema.

        CREATE and DROP pass `quoted`, so that they never take "Visit" for "visit".
        """
        database, schema, name = ["", "", *path][-3:]
        place = Place(database or self.database, schema or self.schema, name)

        def fits(relation: Relation) -> bool:
            cased = quoted is not None and (quoted or relation in self.quoted)
            if relation.place.differs(place) or (cased and relation.name != name):
                return False
            return not creating or list(map(bool, relation.place)) == list(map(bool, place))

        known = self.named.setdefault(name.casefold(), [])
        if fitting := [relation for relation in known if fits(relation)]:
            return min(fitting, key=lambda r: (r.schema != place.schema, r.name != name))
        known.append(Relation(place.schema, name, database=place.database))
        return known[-1]

    def _create(self, statement: Clause) -> None:
        modifiers = set()
        while statement and not statement.take("TABLE"):
            modifiers.add(statement.word().upper())
        statement.take("IF", "NOT", "EXISTS")
        if modifiers & {"TEMP", "TEMPORARY", "TYPE"}:
            return
        path = statement.path()
        if not path[-1] or path[-1].startswith("#"):
            return
        relation = self._relation(path, creating=True, quoted=statement.peek(-1) == '"')
        if statement.peek(-1) == '"':
            self.quoted.add(relation)
        earlier = self.dropped.pop(relation.place, None)
        if relation in self.created:
            earlier = set(relation.columns)
        if relation in self.created and "REPLACE" in modifiers:
            relation.columns.clear()
        if statement.take("PARTITION", "OF"):
            relation.parent = self._relation(statement.path())
        else:
            self._define(relation, statement)
        if earlier and earlier != set(relation.columns):
            self.listing.note(
                f"table {relation.name} is created again on line {statement.line}, with other "
                "columns; if they are in two databases, put USE before each"
            )
        if relation.columns or relation.parent:
            self.created[relation] = None
        else:
            self.listing.note(f"passed over table {relation.name}, whose columns are not listed")

    def _define(self, relation: Relation, statement: Clause) -> None:
        if statement.take("CLUSTER", "BY"):
            statement.names()
        if statement.take("COMMENT"):
            relation.description = statement.string()
        for element in statement.bracketed() or [statement]:
            if element.take("LIKE") or (element is statement and element.take("CLONE")):
                copied = self._relation(element.path()).columns
                relation.columns |= copied
                self._count(len(copied))
            elif element is not statement:
                read_element(relation, element)
                self._count(1)
        _add_partition_columns(relation, statement)
        if (inherits := statement.seek("INHERITS")) and (parents := inherits.bracketed()):
            relation.parent = self._relation(parents[0].path())
        if comment := statement.seek("COMMENT"):
            relation.description = comment.string()

    def _count(self, elements: int) -> None:
        """Count columns, and stop early if far past the limit. The listing checks it exactly."""
        self.size += elements
        if self.size > 2 * limits.COLUMNS:
            raise self.listing.document.too_many_columns()

    def _drop(self, statement: Clause) -> None:
        statement.take("IF", "EXISTS")
        for table in statement.split():
            relation = self._relation(table.path(), quoted=table.peek(-1) == '"')
            self.named[relation.name.casefold()].remove(relation)
            self.dropped[relation.place] = set(relation.columns)
            self.created.pop(relation, None)

    def _alter(self, statement: Clause) -> None:
        statement.take("IF", "EXISTS")
        statement.take("ONLY")
        path = statement.path()
        if not path[-1]:
            return
        relation = self._relation(path)
        _ = statement.take("WITH", "CHECK") or statement.take("WITH", "NOCHECK")
        verb = ""
        for action in statement.split():
            # SQL Server says ADD once, before a list.
            if verb != "ADD" or action.peek() in ("ADD", "DROP", "ALTER", "MODIFY", "COMMENT"):
                verb = action.word().upper()
            self._act(relation, verb, action)

    def _act(self, relation: Relation, verb: str, action: Clause) -> None:
        if verb == "ATTACH" and action.take("PARTITION"):
            self._relation(action.path()).parent = relation
        elif verb == "INHERIT":
            relation.parent = self._relation(action.path())
        elif verb == "COMMENT" or (verb == "SET" and action.take("COMMENT")):
            relation.description = action.string()
        elif verb == "RENAME" and action.take("TO"):
            self.named[relation.name.casefold()].remove(relation)
            relation.name = action.path()[-1] or relation.name
            self.named.setdefault(relation.name.casefold(), []).append(relation)
        elif action.peek() not in ("PARTITION", "SUBPARTITION", "OVERFLOW", "SEARCH"):
            action.take("COLUMN")
            _ = action.take("IF", "EXISTS") or action.take("IF", "NOT", "EXISTS")
            _change_columns(relation, verb, action)

    def _comment(self, statement: Clause) -> None:
        column = statement.seek("ON", "COLUMN")
        subject = column or statement.seek("TABLE") or statement
        path = subject.path()
        if subject.take("IS") and all(path[-2:] if column else path[-1:]):
            if not column:
                self._relation(path).description = subject.string()
            elif len(path) > 1:
                self._relation(path[:-1]).add(Column("", path[-1], "", subject.string()))

    def _property(self, statement: Clause) -> None:
        """Read a SQL Server comment: `sp_addextendedproperty`, with arguments named or in order."""
        statement.word()
        given = {}
        for name, argument in zip(_PROPERTY, statement.split(), strict=False):
            if argument.take("@"):
                name = argument.word().lower()
            argument.take("=")
            given[name] = argument.string() or argument.word()
        table, column = given.get("level1name"), given.get("level2name")
        described = "description" in given.get("name", "").lower()
        if not (described and table and given.get("level1type", "").upper() == "TABLE"):
            return
        relation = self._relation([given.get("level0name", ""), table])
        level = given.get("level2type", "NULL").upper()
        if level == "COLUMN" and column:
            relation.add(Column("", column, description=given.get("value", "")))
        elif level in ("NULL", "DEFAULT"):
            relation.description = given.get("value", "")


def _add_partition_columns(relation: Relation, statement: Clause) -> None:
    """Add the columns that Hive and Spark define only in `PARTITIONED BY (day date)`."""
    if partitions := statement.seek("PARTITIONED", "BY"):
        for element in partitions.bracketed():
            if element.peek(1) not in ("", "("):
                read_column(relation, element, new=True)


def _change_columns(relation: Relation, verb: str, action: Clause) -> None:
    if verb in ("ADD", "MODIFY"):
        for element in action.bracketed() or [action]:
            read_element(relation, element, new=verb == "ADD")
    elif verb == "DROP" and action.peek(1) in ("", "CASCADE", "RESTRICT"):
        relation.drop(action.word())
    elif verb == "ALTER" and action.peek(1) == "COMMENT":
        read_column(relation, action)
    elif verb == "CHANGE" or (verb == "RENAME" and action.peek(1) == "TO"):
        old = action.word()
        action.take("TO")
        new = action.words[action.at].text if action else ""
        if new:
            relation.rename(old, new)
        read_column(relation, action)
