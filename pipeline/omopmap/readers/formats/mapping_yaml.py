"""Opening `mapping.yaml`, and reading the dictionary that it holds."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from omopmap.readers import limits
from omopmap.readers.document import Document
from omopmap.readers.listing import Faults, Listing
from omopmap.readers.syntax import Syntax
from omopmap.readers.trees import check_yaml
from omopmap.schema.codes import Code
from omopmap.schema.dictionary import Column
from omopmap.schema.values import ValueRow

if TYPE_CHECKING:
    from omopmap.schema.mapping_file import MappingFile

_OURS = re.compile(r"""^["']?format_version["']? *:""", re.MULTILINE)
_REMEDY = "See docs/mappings.md for the layout of mapping.yaml."
_PROBLEMS = {"missing": "It is missing", "extra_forbidden": "There is no such key"}
_Keys = tuple[str | int, ...]


@dataclass(frozen=True, slots=True)
class OpenedYaml:
    """A valid `mapping.yaml`, with the line number of each value."""

    content: "MappingFile"
    lines: dict[_Keys, int]
    """The line of each value, by the keys and positions that lead to it."""


def open_mapping_yaml(document: Document) -> OpenedYaml | None:
    """Parse and validate a `mapping.yaml`. Return None for a document of another format.

    Raises InputError with every fault and its line.
    """
    if document.syntax not in (Syntax.TEXT, Syntax.JSON) or not _OURS.search(document.text):
        return None
    from pydantic import ValidationError

    from omopmap.schema.mapping_file import FORMAT_VERSION, MappingFile

    findings, lines = Faults(document), dict[_Keys, int]()
    tree = _load(findings, lines)
    version = tree.get("format_version") if isinstance(tree, dict) else None
    if isinstance(version, str) and re.fullmatch("[0-9]{1,9}", version):
        if int(version) > FORMAT_VERSION:
            raise document.error(
                f"It has format version {version}, and this omopmap reads up to {FORMAT_VERSION}.",
                "Upgrade omopmap.",
                lines["format_version",],
            )
        tree["format_version"] = int(version)
    try:
        content = MappingFile.model_validate(tree)
    except ValidationError as invalid:
        for error in invalid.errors(include_input=False):
            keys = error["loc"]
            name = ".".join(key for key in keys if isinstance(key, str)) or "The file"
            problem = f"{name}: {_PROBLEMS.get(error['type'], error['msg'])}."
            findings.fault(problem, _REMEDY, lines.get(keys, lines.get(keys[:-1])))
    findings.raise_faults()
    return OpenedYaml(content, lines)


def read(document: Document) -> Listing | None:
    """The dictionary of a `mapping.yaml`; None for a document of another format."""
    opened = open_mapping_yaml(document)
    if opened is None:
        return None
    listing = Listing(document, "mapping.yaml")
    for t, table in enumerate(opened.content.dictionary):
        listing.add_table(table.name, table.description)
        for c, column in enumerate(table.columns):
            line = opened.lines["dictionary", t, "columns", c]
            said = dict(column)
            shared = {"context": question} if (question := said.pop("question")) else {}
            said["codes"] = tuple(Code(**dict(code) | shared) for code in column.codes)
            listing.add_column(Column(table.name, **said), line)
    return listing


def value_rows(opened: OpenedYaml) -> Iterator[tuple[int, ValueRow]]:
    """Yield each row of the file's value maps, after its line."""
    for m, entry in enumerate(opened.content.value_maps):
        for v, value in enumerate(entry.values):
            row = ValueRow(entry.source, entry.column, field=entry.field, **dict(value))
            yield opened.lines["value_maps", m, "values", v], row


def _is_null(node: Any) -> bool:
    """Whether a YAML node is null. `NULL` in capitals is not, since it is SQL."""
    return node.value in ("", "~", "null") and not node.style


def _load(findings: Faults, lines: dict[_Keys, int]) -> Any:
    """The file as dicts, lists and text, without its nulls. It fills `lines`.

    Scalars stay text, so that a column named `no` is not False and the code `007` is not 7.
    """
    import yaml

    document = findings.document

    def value(node: Any, keys: _Keys) -> Any:
        lines[keys] = node.start_mark.line + 1
        if node.id == "scalar":
            return node.value
        if len(keys) > limits.NESTING:  # An alias can refer to the node that contains it.
            raise document.too_deep()
        if node.id == "sequence":
            return [value(item, (*keys, i)) for i, item in enumerate(node.value)]
        members = {}
        for key, member in node.value:
            name = key.value if key.id == "scalar" else "?"
            if name in members:
                problem = f"The key {name} stands twice."
                findings.fault(problem, "Delete one.", key.start_mark.line + 1)
            if not _is_null(member):
                members[name] = value(member, (*keys, name))
        return members

    try:
        check_yaml(document)
        return value(yaml.compose(document.text, yaml.CBaseLoader), ())
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise document.error(
            "This is not one valid YAML document.",
            "Check its indentation and quotation marks, and that no merge conflict is left.",
            mark and mark.line + 1,
        ) from None
