"""Frictionless Table Schemas, data resources and data packages, in JSON or YAML or zipped.

Rows are never read, whether they are in the descriptor or in a file that it names.
"""

import posixpath
import re
from collections.abc import Iterator

from omopmap.readers.choices.cells import checked
from omopmap.readers.document import Document
from omopmap.readers.listing import Listing
from omopmap.readers.sheets.grid import clean
from omopmap.readers.syntax import Syntax
from omopmap.readers.trees import Node, load_json, load_yaml, member, nodes, text, texts
from omopmap.schema.codes import Code
from omopmap.schema.dictionary import Column

_TOP = re.compile(r"^(resources|fields|schema):[ \t]*(#.*|\[.*)?\n\s*(- |#|\w+:|\Z)", re.MULTILINE)
_DESCRIPTOR = re.compile(r"([^/]+/)?datapackage\.(json|ya?ml)")
_SCHEMA_IN_NAME = re.compile(r"(?i)[._-](table[_-]?)?schema$|\.resource$")


def read(document: Document) -> Listing | None:
    """List the fields of each resource. Return None for a document of another format."""
    zipped = document.archive.namelist() if document.syntax is Syntax.ZIP else []
    path = min(filter(_DESCRIPTOR.fullmatch, zipped), key=len, default="")
    root = _load(document.part(document.unzip(path)) if path else document)
    resources = nodes(root.get("resources")) or [{"schema": root} | root]
    if not any(_has_schema(resource) for resource in resources):
        return None
    listing = Listing(document, "Frictionless schema")
    elsewhere, without = [], []
    opened: dict[str, Node] = {}
    for resource in resources:
        name, schema = _name(resource, document), resource.get("schema")
        if isinstance(schema, str):
            linked = posixpath.normpath(posixpath.join(posixpath.dirname(path), schema))
            if path and linked not in opened and linked in document.archive.NameToInfo:
                opened[linked] = _load(document.part(document.unzip(linked)))
            schema = opened.get(linked, schema)
        if isinstance(schema, str):
            elsewhere.append(name)
        elif isinstance(schema, dict) and nodes(schema.get("fields")):
            _add(listing, name, _description(resource) or _description(schema), schema)
        else:
            without.append(name)
    if elsewhere:
        listing.note(
            "links are not followed, so give the schema files of these resources too, or the "
            f"whole package as a zip file: {', '.join(elsewhere)}"
        )
    if without:
        listing.note(f"passed over resources that have no schema: {', '.join(without)}")
    if elsewhere and not listing.size:
        raise document.error(
            "Its schemas are in other files, and links are not followed.",
            "Give the schema files instead, or the whole package as a zip file.",
        )
    return listing


def _load(document: Document) -> Node:
    is_text = document.syntax is Syntax.TEXT and document.suffix not in (".csv", ".tsv", ".sql")
    roots = [load_json(document)] if document.syntax is Syntax.JSON else []
    if is_text and _TOP.search(document.text):
        roots = load_yaml(document)
    return next(iter(nodes(roots)), {})


def _has_schema(resource: Node) -> bool:
    schema = resource.get("schema")
    if isinstance(schema, dict):
        return any("name" in field for field in nodes(schema.get("fields")))
    return isinstance(schema, str) and "path" in resource


def _name(resource: Node, document: Document) -> str:
    """A resource's name, which foreign keys use; else its file's, or else the descriptor's."""
    file = posixpath.splitext(posixpath.basename(text(resource, "path")))[0]
    return text(resource, "name") or file or _SCHEMA_IN_NAME.sub("", document.stem)


def _add(listing: Listing, table: str, description: str, schema: Node) -> None:
    if table.casefold() in listing.tables:
        listing.fault(f"Two resources are called {table}.", "Give each a `name` of its own.")
    listing.add_table(table, description)
    primary, references = set(texts(schema.get("primaryKey"))), dict(_references(table, schema))
    for field in nodes(schema["fields"]):
        name = text(field, "name")
        about = text(field, "type"), _description(field), name in primary, references.get(name, "")
        if listing.add_column(Column(table, name, *about, checked(_codes(field)))):
            listing.fault(f"{table}.{name} is defined twice.", "Keep one of the two fields.")


def _references(table: str, schema: Node) -> Iterator[tuple[str, str]]:
    for key in nodes(schema.get("foreignKeys")):
        for reference in nodes([key.get("reference")]):
            resource = text(reference, "resource")
            target = table if resource in ("", "self") else resource
            pairs = zip(texts(key.get("fields")), texts(reference.get("fields")), strict=False)
            yield from ((name, f"{target}.{other}") for name, other in pairs)


def _codes(field: Node) -> Iterator[Code]:
    """Read `categories`, or else the `enum` constraint with any `enumLabels`."""
    categories = field.get("categories")
    if labelled := nodes(categories):
        yield from (Code(clean(each.get("value")), text(each, "label")) for each in labelled)
        return
    constraints, labels = member(field, "constraints"), member(field, "enumLabels")
    for value in texts(categories) or texts(constraints.get("enum")) or texts(list(labels)):
        yield Code(value, text(labels, value))


def _description(node: Node) -> str:
    """Join a title and a description, leaving out a title that adds nothing."""
    title, description = text(node, "title"), text(node, "description")
    if title == text(node, "name") or title.casefold() in description.casefold():
        return description
    return f"{title.rstrip('.')}. {description}" if description else title
