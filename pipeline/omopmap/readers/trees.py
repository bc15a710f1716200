"""Loading JSON and YAML within the limits, and reading members that may be missing."""

import json
from collections.abc import Iterator
from copy import copy
from typing import TYPE_CHECKING, Any

from omopmap.readers import limits
from omopmap.readers.document import Document
from omopmap.readers.sheets.grid import clean

if TYPE_CHECKING:
    import yaml

Node = dict[str, Any]


def text(node: Node, name: str) -> str:
    """A member's text; empty where it is missing or is not text."""
    value = node.get(name)
    return clean(value) if isinstance(value, str) else ""


def nodes(value: object) -> list[Node]:
    """The objects in a list; none where `value` is not a list."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def texts(value: object) -> list[str]:
    """The texts and numbers in a list, as text. A lone one counts as a list of one."""
    listed = value if isinstance(value, list) else [value]
    return [it for item in listed if isinstance(item, str | int | float) and (it := clean(item))]


def member(node: Node, name: str) -> Node:
    """A member that is an object; empty where it is missing or is something else."""
    value = node.get(name)
    return value if isinstance(value, dict) else {}


def load_json(document: Document) -> object:
    """Parse JSON, once for all readers. Rabbit-in-a-Hat's value counts are dropped at once."""
    return document.once(_parse_json)


def _parse_json(document: Document) -> object:
    def lighten(node: Node) -> Node:
        node.pop("valueCounts", None)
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
    return document.once(_parse_yaml)


def _parse_yaml(document: Document) -> list[object]:
    import yaml

    joined: set[yaml.Node] = set()

    class Loader(yaml.CSafeLoader):
        yaml_implicit_resolvers = {  # noqa: RUF012
            "<": yaml.CSafeLoader.yaml_implicit_resolvers["<"]
        }

        def flatten_mapping(self, node: yaml.MappingNode) -> None:
            if node not in joined:  # Merging with `<<` repeats keys on purpose.
                joined.add(node)
                _join_repeated_keys(document, node)
            super().flatten_mapping(node)

    try:
        check_yaml(document)
        return list(yaml.load_all(document.text, Loader))
    except (yaml.YAMLError, ValueError, LookupError, AttributeError) as error:
        # The last three come from a value that does not fit its tag, as in `!!int abc`.
        mark = getattr(error, "problem_mark", None)
        remedy = "Check the indentation and quotation marks."
        raise document.error("This is not valid YAML.", remedy, mark and mark.line + 1) from None


def _join_repeated_keys(document: Document, mapping: "yaml.MappingNode") -> None:
    """Join the lists, or the objects, under a repeated key. PyYAML would keep only the last."""
    groups: dict[object, list[tuple[yaml.Node, yaml.Node]]] = {}
    for key, value in mapping.value:
        name = key.value if isinstance(key.value, str) and key.value != "<<" else object()
        groups.setdefault(name, []).append((key, value))
    mapping.value = [_joined(document, it) if it[1:] else it[0] for it in groups.values()]


def _joined(
    document: Document, repeats: "list[tuple[yaml.Node, yaml.Node]]"
) -> "tuple[yaml.Node, yaml.Node]":
    filled = [(key, value) for key, value in repeats if value.value] or repeats
    key, last = filled[-1]
    line = key.start_mark.line + 1
    if isinstance(last.value, list) and all(type(value) is type(last) for _, value in filled):
        last = copy(last)  # An alias may share the node.
        last.value = [item for _, value in filled for item in value.value]
    elif any(value.value != last.value for _, value in filled):
        if key.value == "name":
            remedy = "Put a dash before each table's or column's name."
            raise document.error("One entry has two names.", remedy, line)
        document.notes.append(f"{document.name}: line {line} replaces an earlier `{key.value}`")
    return key, last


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
