"""`mapping.yaml`: a mapping with its dictionary, in an order that keeps differences small."""

import re
from collections.abc import Iterator
from dataclasses import asdict
from datetime import datetime
from decimal import Decimal
from functools import cache
from typing import TYPE_CHECKING, Any

from omopmap.exports.specification import Specification, grouped
from omopmap.schema.attributes import ATTRIBUTES, RULES
from omopmap.schema.dictionary import Column, Table
from omopmap.schema.mapping import NOTES, Kind, Pair
from omopmap.schema.release import Manifest

if TYPE_CHECKING:
    from yaml import Event

Entry = dict[str, Any]
_VALUE_KEYS = (
    *("code", "name", "context", "frequency", "concept_id", "concept_name", "domain", "vocabulary"),
    *("makes_row", "status", "probability", "decided_by", "decided_at", "comment"),
)
_KEPT_IF_ZERO = ("probability", "concept_id", "frequency", "makes_row")
_UNFOLDED = 2**30
_ODD_BREAK = re.compile("[\x85\u2028\u2029]")
"""Characters that some YAML readers take for line breaks. They are escaped, in double quotes."""
_WORD = re.compile(r"(?!(y|n|yes|no|on|off|true|false|null)$)[^\W\d]", re.IGNORECASE)
"""Matches text that needs no quotes: no YAML reader takes it for a number, date or boolean."""


def mapping_yaml(specification: Specification) -> bytes:
    """The mapping in the layout of `schema.mapping_file`. Keys with no value are left out."""
    import yaml

    from omopmap.schema.mapping_file import FORMAT_VERSION

    pairs = _ordered(specification)
    has_codes = specification.values or any(c.codes for c in specification.dictionary.columns)
    content = {
        "format_version": FORMAT_VERSION if has_codes else 1,
        "name": specification.name,
        "cdm": specification.cdm.version,
        "release": specification.release and _release(specification.release),
        "flows": list(_flows([pair for pair in pairs if pair.target_table])),
        "unmapped": [
            {"source": pair.source_table, "column": pair.source_column, "group": pair.group}
            | _attributes(pair)
            for pair in pairs
            if not pair.target_table
        ],
        "value_maps": list(_value_maps(specification)),
        "dictionary": list(map(_table, specification.dictionary.tables)),
    }
    text = yaml.emit(
        _document(content), None, yaml.CSafeDumper, width=_UNFOLDED, allow_unicode=True
    )
    return text.encode()


def _ordered(specification: Specification) -> list[Pair]:
    """Sort the pairs by their place in the dictionary and the CDM, not by time of decision."""
    dictionary, cdm = specification.dictionary, specification.cdm
    sources = {table.name: i for i, table in enumerate(dictionary.tables)}
    targets = {table.name: i for i, table in enumerate(cdm.tables)}
    return sorted(
        specification.pairs,
        key=lambda pair: (
            sources.get(pair.source_table, len(sources)),
            targets.get(pair.target_table, -1),
            pair.group if pair.target_table else "",
            cdm.index.get(pair.target, -1),
            dictionary.index.get(pair.source, -1),
        ),
    )


def _flows(pairs: list[Pair]) -> Iterator[Entry]:
    """Yield an entry per source table, CDM table and group, and one per extra side of a dispute."""
    flows = grouped(pairs, lambda pair: (pair.source_table, pair.target_table, pair.group))
    for (source, target, group), own in flows.items():
        ends = {"source": source, "target": target, "group": group}
        first, *others = [_attributes(pair) for pair in own if pair.kind is Kind.TABLE] or [{}]
        filled = [
            {"field": pair.target_column, "column": pair.source_column, "kind": pair.kind}
            | _attributes(pair)
            for pair in own
            if pair.target_column
        ]
        yield ends | first | {"fields": filled}
        yield from (ends | other for other in others)


def _attributes(pair: Pair) -> Entry:
    """All that is said of a pair, except its kind and group, which not every entry has."""
    entry: Entry = {"joins": pair.join.split("\n") if pair.join else []}
    entry |= {name: getattr(pair, name) for name in (*RULES, "by_domain", *ATTRIBUTES)}
    del entry["kind"], entry["group"], entry["join"]
    notes = {name: text for name in NOTES if (text := entry.pop(name))}
    return entry | {"notes": notes}


def _release(manifest: Manifest) -> Entry:
    return {
        "number": manifest.release,
        "signed_by": manifest.signed_by,
        "signed_at": manifest.signed_at,
        "hash": manifest.draft_hash,
    }


def _value_maps(specification: Specification) -> Iterator[Entry]:
    """Yield an entry for each column and field, with its rows in the order of their codes."""
    rows = sorted(specification.values, key=lambda row: (row.code, row.concept_id))
    lists = grouped(rows, lambda row: (specification.dictionary.index[row.source], row.field))
    for (_, field), own in sorted(lists.items()):
        values = [{name: getattr(row, name) for name in _VALUE_KEYS} for row in own]
        about = {"source": own[0].source_table, "column": own[0].source_column, "field": field}
        yield about | {"values": values}


def _table(table: Table) -> Entry:
    columns = [column.attributes | {"table": ""} | _codes(column) for column in table.columns]
    return {"name": table.name, "description": table.description, "columns": columns}


def _codes(column: Column) -> Entry:
    codes = list(map(asdict, column.codes))
    if len({code.context for code in column.codes}) != 1:
        return {"codes": codes}
    return {"question": codes[0]["context"], "codes": [code | {"context": ""} for code in codes]}


def _document(content: Entry) -> Iterator["Event"]:
    """Yield the libyaml events of a document. Emitting them is far faster than `yaml.dump`."""
    import yaml

    def events(value: object) -> Iterator["Event"]:
        if isinstance(value, dict):
            yield yaml.MappingStartEvent(None, None, True, flow_style=False)
            for name, member in value.items():
                if member or (name in _KEPT_IF_ZERO and member is not None):
                    yield scalar(name)
                    yield from events(member)
            yield yaml.MappingEndEvent()
        elif isinstance(value, list):
            yield yaml.SequenceStartEvent(None, None, True, flow_style=False)
            for item in value:
                yield from events(item)
            yield yaml.SequenceEndEvent()
        elif isinstance(value, int | float):
            yield yaml.ScalarEvent(None, None, (True, False), _number(value))
        else:
            yield scalar(value.isoformat() if isinstance(value, datetime) else str(value))

    @cache
    def scalar(text: str) -> "Event":
        style = '"' if _ODD_BREAK.search(text) else "|" if "\n" in text else None
        if not (style or _WORD.match(text)):
            style = '"' if "'" in text else "'"
        return yaml.ScalarEvent(None, None, (True, True), text, style=style)

    yield from (yaml.StreamStartEvent(), yaml.DocumentStartEvent())
    yield from events(content)
    yield from (yaml.DocumentEndEvent(), yaml.StreamEndEvent())


def _number(value: float) -> str:
    """Format a number or a boolean. No exponent is used, since YAML 1.1 reads `1e-05` as text."""
    return str(value).lower() if isinstance(value, int) else f"{Decimal(str(value)):f}"
