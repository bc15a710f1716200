"""dbt's YAML: the tables of `sources`, and `models`, `seeds` and `snapshots`."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from omopmap.readers.document import Document
from omopmap.readers.listing import Listing, Place
from omopmap.readers.trees import Node, load_yaml, nodes, text
from omopmap.schema.dictionary import Column

_TOP = re.compile(r"^(sources|models|seeds|snapshots):[ \t]*(#.*|\[.*)?$", re.MULTILINE)
_TEMPLATE = re.compile(r"\{\{[^{}]*\}\}")


def read(document: Document) -> Listing | None:
    named = document.suffix in (".yml", ".yaml")
    if document.is_workbook or not (named or _TOP.search(document.text)):
        return None
    tables = [found for root in nodes(load_yaml(document)) for found in _tables(root)]
    if not tables:
        raise document.error(
            "This YAML has no dbt sources or models.", "Give the files that list their columns."
        )
    listing = Listing(document, "dbt YAML")
    places = [Place("", source, text(table, "name")) for source, table in tables]
    names = listing.name_tables(places)
    for place, (_, table) in zip(places, tables, strict=True):
        if place.table:
            _add(listing, names[place], table)
        else:
            listing.fault("A table or model has no name.", "Give each a `name`.")
    return listing


def _tables(root: Node) -> Iterator[tuple[str, Node]]:
    for source in nodes(root.get("sources")):
        yield from ((text(source, "name"), table) for table in nodes(source.get("tables")))
    for kind in ("models", "seeds", "snapshots"):
        yield from (("", table) for table in nodes(root.get(kind)))


def _add(listing: Listing, name: str, table: Node) -> None:
    listing.add_table(name, _description(table))
    keyed = {
        column
        for kind, settings in _rules(table)
        if kind == "primary_key" and isinstance(settings.get("columns"), list)
        for column in settings["columns"]
        if isinstance(column, str)
    }
    for node in nodes(table.get("columns")):
        column = Column(name, text(node, "name"), text(node, "data_type"), _description(node))
        rules = dict(_rules(node))
        primary = column.name in keyed or "primary_key" in rules
        primary |= {"unique", "not_null"} <= rules.keys()
        link = rules.get("relationships") or rules.get("foreign_key") or {}
        if column.name:
            listing.add_column(replace(column, primary_key=primary, references=_target(link)))
        else:
            listing.fault(f"A column of {name} has no name.", "Give each a `name`.")


def _rules(node: Node) -> Iterator[tuple[str, Node]]:
    """The tests and constraints of a table or a column, each with its settings."""
    for constraint in nodes(node.get("constraints")):
        yield text(constraint, "type"), constraint
    for tests in (node.get("tests"), node.get("data_tests")):
        test: Any
        for test in tests if isinstance(tests, list) else ():
            for kind, settings in (test if isinstance(test, dict) else {str(test): {}}).items():
                if isinstance(settings, dict):
                    arguments = settings.get("arguments")
                    yield kind, arguments if isinstance(arguments, dict) else settings


def _target(link: Node) -> str:
    """Read a foreign key's `table.column` from `to: ref(...)` or `source(...)`, and `field:`."""
    tables = re.findall(r"""['"]([^'"]+)['"]""", text(link, "to"))
    return ".".join(filter(None, (tables[-1], text(link, "field")))) if tables else ""


def _description(node: Node) -> str:
    """Return the description without any `{{ doc(...) }}`, whose text is in another file."""
    return _TEMPLATE.sub("", text(node, "description")).strip()
