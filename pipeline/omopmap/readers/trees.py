"""Loading JSON and YAML within the limits, and reading members that may be missing."""

import json
from collections.abc import Iterator
from typing import Any

from omopmap.readers import limits
from omopmap.readers.document import Document
from omopmap.readers.sheets.grid import clean

Node = dict[str, Any]


def text(node: Node, name: str) -> str:
    """A member's text; empty where it is missing or is not text."""
    value = node.get(name)
    return clean(value) if isinstance(value, str) else ""


def nodes(value: object) -> list[Node]:
    """The objects in a list; none where `value` is not a list."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def load_json(document: Document, *, dropping: str) -> object:
    """Parse JSON, discarding every member named `dropping` as soon as it is read."""

    def lighten(node: Node) -> Node:
        node.pop(dropping, None)
        return node

    try:
        return json.loads(document.text, object_hook=lighten)
    except RecursionError:
        raise document.too_deep() from None
    except ValueError as error:
        line = error.lineno if isinstance(error, json.JSONDecodeError) else None
        raise document.error("This is not valid JSON.", "Save it again.", line) from None


def walk(document: Document, root: object) -> Iterator[Node]:
    """Every object of a tree, level by level."""
    level = [root]
    for _ in range(limits.NESTING):
        yield from nodes(level)
        level = [
            child
            for parent in level
            if isinstance(parent, dict | list)
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
    if level:
        raise document.too_deep()


def load_yaml(document: Document) -> list[object]:
    """The file's documents. Scalars stay text, so that a column named `no` is not False."""
    import yaml

    class Loader(yaml.CSafeLoader):
        yaml_implicit_resolvers = {  # noqa: RUF012
            "<": yaml.CSafeLoader.yaml_implicit_resolvers["<"]
        }

    try:
        check_yaml(document)
        return list(yaml.load_all(document.text, Loader))
    except (yaml.YAMLError, ValueError, LookupError, AttributeError) as error:
        # The last three come from a value that does not fit its tag, as in `!!int abc`.
        mark = getattr(error, "problem_mark", None)
        remedy = "Check the indentation and quotation marks."
        raise document.error("This is not valid YAML.", remedy, mark and mark.line + 1) from None


def check_yaml(document: Document) -> None:
    """Refuse YAML that is too deep or too large with its aliases expanded, before building it."""
    import yaml

    size, opened, sizes = 0, [], dict[str | None, int]()
    for event in yaml.parse(document.text, yaml.CSafeLoader):
        size += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, size))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = opened.pop()
            sizes[anchor] = size - start
        if len(opened) > limits.NESTING:
            raise document.too_deep()
        if size > limits.YAML_NODES:
            raise document.too_large(f"expands to more than {limits.YAML_NODES:,} values")
