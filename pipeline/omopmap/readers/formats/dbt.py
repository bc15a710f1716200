"""dbt's YAML: the tables of `sources`, and `models`, `seeds` and `snapshots`."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from omopmap.readers.document import Document
from omopmap.readers.listing import Listing, Place
from omopmap.readers.syntax import Syntax
from omopmap.readers.trees import Node, load_yaml, member, nodes, text, texts
from omopmap.schema.dictionary import Column

_TOP = re.compile(r"^(sources|models|seeds|snapshots):[ \t]*(#.*|\[.*)?$", re.MULTILINE)
_TEMPLATE = re.compile(r"\{\{[^{}]*\}\}")
_META_TYPES = ("data_type", "datatype", "column_type", "type")
_META_KEYS = ("is_primary_key", "primary_key")


def read(document: Document) -> Listing | None:
    """List the tables of a dbt file. Return None for a document of another format."""
    if document.syntax is not Syntax.TEXT:
        return None
    if not (document.suffix in (".yml", ".yaml") or _TOP.search(document.text)):
        return None
    tables = [found for root in nodes(load_yaml(document)) for found in _tables(root)]
    if not tables:
        raise document.error(
            "This YAML has no dbt sources or models, and is no Frictionless schema.",
            "Give the files that list the columns.",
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
        yield from (("", _latest_version(table)) for table in nodes(root.get(kind)))
    yield from (("", seed) for seed in _project_seeds(member(root, "seeds")))


def _project_seeds(folder: Node) -> Iterator[Node]:
    """Yield the seeds that `dbt_project.yml` gives column types. It nests them in their folders."""
    for name in folder:
        settings = member(folder, name)
        if not isinstance(name, str) or name.startswith("+"):
            continue
        inner = list(_project_seeds(settings))
        yield from inner or [{"name": name, "config": settings}] * bool(_column_types(settings))


def _column_types(config: Node) -> Node:
    return member(config, "column_types") or member(config, "+column_types")


def _latest_version(model: Node) -> Node:
    """The model as its latest version has it: the shared columns that it includes, and its own."""
    versions = {text(version, "v"): version for version in nodes(model.get("versions"))}
    if not versions:
        return model
    highest = max(versions)
    with suppress(ValueError):  # dbt compares versions as numbers if all of them are.
        highest = max(versions, key=float)
    version = versions.get(text(model, "latest_version"), versions[highest])
    own = nodes(version.get("columns"))
    choice = next((entry for entry in own if "name" not in entry), {})
    included, excluded = (set(texts(choice.get(name))) for name in ("include", "exclude"))
    takes_all = "include" not in choice or text(choice, "include").lower() in ("all", "*")
    columns = {
        name: column
        for column in nodes(model.get("columns"))
        if (name := text(column, "name")) not in excluded and (takes_all or name in included)
    }
    for column in (entry for entry in own if entry is not choice):
        columns[text(column, "name")] = columns.get(text(column, "name"), {}) | column
    return model | version | {"name": model.get("name"), "columns": list(columns.values())}


def _add(listing: Listing, table: str, node: Node) -> None:
    listing.add_table(table, _description(node))
    shared: dict[str, dict[str, Node]] = {}
    for kind, settings in _rules(node):
        names, others = texts(settings.get("columns")), texts(settings.get("to_columns"))
        for i, name in enumerate(names):
            shared.setdefault(name, {})[kind] = settings | {"to_columns": others[i : i + 1]}
    given = _column_types(member(node, "config"))
    seeded = {it.casefold(): (it, _type(given, it)) for it in given if isinstance(it, str)}
    for column in nodes(node.get("columns")):
        if not (name := text(column, "name")):
            listing.fault(f"A column of {table} has no name.", "Give each a `name`.")
            continue
        meta = member(column, "meta") | member(member(column, "config"), "meta")
        types = _type(column, "data_type"), seeded.pop(name.casefold(), ("", ""))[1]
        datatype = next(filter(None, (*types, *(_type(meta, it) for it in _META_TYPES))), "")
        rules = shared.get(name, {}) | dict(_rules(column))
        primary = "primary_key" in rules or {"unique", "not_null"} <= rules.keys()
        primary |= any(text(meta, it).lower() in ("true", "yes") for it in _META_KEYS)
        target = _target(rules.get("relationships") or rules.get("foreign_key") or {})
        listing.add_column(Column(table, name, datatype, _description(column), primary, target))
    for name, datatype in seeded.values():
        listing.add_column(Column(table, name, datatype))


def _type(node: Node, name: str) -> str:
    """Read a type. Of one that Jinja works out, keep the first type that it names in quotes."""
    written = text(node, name)
    if not re.search(r"\{[{%]", written):
        return written
    found = re.search(r"""type_(\w+)|%\}\s*([a-zA-Z][\w(), ]*)|\{\{\s*['"]([^'"]+)""", written)
    return found[found.lastindex or 0].strip() if found else ""


def _rules(node: Node) -> Iterator[tuple[str, Node]]:
    """The tests and constraints of a table or a column, each with its settings."""
    for constraint in nodes(node.get("constraints")):
        yield text(constraint, "type"), constraint
    for tests in (node.get("tests"), node.get("data_tests")):
        test: Any
        for test in tests if isinstance(tests, list) else ():
            for kind, settings in (test if isinstance(test, dict) else {str(test): {}}).items():
                if isinstance(settings, dict):
                    yield kind, member(settings, "arguments") or settings


def _target(link: Node) -> str:
    """Read a foreign key's `table.column` from `to: ref(...)` or `source(...)`, and its column."""
    tables = re.findall(r"""[(,]\s*['"]([^'"]+)['"]""", text(link, "to"))
    column = texts(link.get("field")) or texts(link.get("to_columns"))
    return ".".join([tables[-1], *column[:1]]) if tables else ""


def _description(node: Node) -> str:
    """Return the description without any `{{ doc(...) }}`, whose text is in another file."""
    return _TEMPLATE.sub("", text(node, "description")).strip()
