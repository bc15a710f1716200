"""Rabbit-in-a-Hat specifications. Their value counts may be patients' values, and are dropped."""

import re
from collections import Counter

from omopmap.readers.document import Document
from omopmap.readers.listing import Listing
from omopmap.readers.spelling import without_position
from omopmap.readers.syntax import Syntax
from omopmap.readers.trees import Node, load_json, nodes, text, walk
from omopmap.schema.dictionary import Column

_EXPORTED = re.compile(
    r"^((Reviewed|Auto|Proposed|Disputed): .*\. (Maps to nothing|Constant|Table)[.,].*"
    r"|Pairs: \d+ \w+(, \d+ \w+)*\.)$\n?",
    re.MULTILINE,
)
"""A line that our export writes in the comment of a field, or of an arrow between tables."""


class RiahFile:
    """A parsed specification. As json-io writes it, a repeated object is an `@ref` to the first."""

    def __init__(self, document: Document, root: Node) -> None:
        self.document, self.root = document, root
        self._objects = {
            node["@id"]: node for node in walk(document, root) if isinstance(node.get("@id"), int)
        }
        self._restore_names()

    def _restore_names(self) -> None:
        """Name source tables as their scan report is read, unless two would then share a name."""
        tables = self.tables("sourceDb")
        names = [without_position(text(table, "name")) for table in tables]
        counts = Counter(names)
        for table, name in zip(tables, names, strict=True):
            if counts[name] == 1:
                table["name"] = name

    def node(self, value: object) -> Node:
        if not isinstance(value, dict):
            return {}
        if "@ref" not in value:
            return value
        if not isinstance(value["@ref"], int) or value["@ref"] not in self._objects:
            raise self.document.damaged("specification")
        return self._objects[value["@ref"]]

    def items(self, value: object, member: str = "@items") -> list[Node]:
        """A list's objects. It may be a bare array, or an object with or without `member`."""
        listed = value if isinstance(value, list) else self.node(value).get(member)
        return [self.node(item) for item in nodes(listed)]

    def ends(self, arrow: Node) -> tuple[Node, Node]:
        return self.node(arrow.get("sourceItem")), self.node(arrow.get("cdmItem"))

    def tables(self, database: str) -> list[Node]:
        """The tables of `sourceDb` or `cdmDb`, except the stem table."""
        tables = self.items(self.node(self.root.get(database)).get("tables"))
        return [table for table in tables if not table.get("isStem")]


def open_specification(document: Document) -> RiahFile | None:
    """Parse a Rabbit-in-a-Hat specification. Return None for a document of another format."""
    root = load_json(document) if document.syntax is Syntax.JSON else None
    return RiahFile(document, root) if isinstance(root, dict) and "sourceDb" in root else None


def read(document: Document) -> Listing | None:
    specification = open_specification(document)
    if specification is None:
        return None
    listing = Listing(document, "Rabbit-in-a-Hat specification")
    for table in specification.tables("sourceDb"):
        if name := text(table, "name"):
            listing.add_table(name, _description(table))
            for field in specification.items(table.get("fields")):
                if column := text(field, "name"):
                    listing.add_column(
                        Column(name, column, text(field, "type"), _description(field))
                    )
    return listing


def written_by_people(node: Node) -> str:
    """The node's comment, without the lines that our export added to it."""
    comment = text(node, "comment")
    # Rabbit-in-a-Hat drops this member when it saves. While it is there, our lines come last.
    if "omopmap" in node and (first := _EXPORTED.search(comment)):
        return comment[: first.start()].strip()
    return _EXPORTED.sub("", comment).strip()


def _description(node: Node) -> str:
    return text(node, "description") or written_by_people(node)
