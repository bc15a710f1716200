"""The mapping in SSSOM, the Simple Standard for Sharing Ontological Mappings, as TSV."""

import json
from collections.abc import Iterable, Mapping
from urllib.parse import quote

from omopmap.exports.delimited import decimal, delimited
from omopmap.exports.specification import Specification
from omopmap.exports.values import value_cells
from omopmap.exports.wording import provenance, rules_text
from omopmap.schema.attributes import RULES
from omopmap.schema.mapping import Kind, Pair, Status
from omopmap.schema.values import ValueRow

_NO_TERM = "sssom:NoTermFound"
_ATHENA = "https://athena.ohdsi.org/search-terms/terms/"
_OTHER = ("status", "field", "makes_row", "context", "frequency", "domain", "vocabulary")
_HEADER = (
    *("subject_id", "subject_label", "predicate_id", "object_id", "object_label"),
    *("mapping_justification", "author_label", "mapping_date", "confidence", "other", "comment"),
)


def sssom_tsv(specification: Specification) -> bytes:
    """The pairs and the value maps as a mapping set, with its metadata in comments at the top."""
    rows, cdm = map(_row, specification.in_use), specification.cdm.version
    about = [f"mapping_set_description: {json.dumps(specification.signature)}"]
    if release := specification.release:
        about.append(f'mapping_set_version: "{release.release}"')
    return _mapping_set(specification.name, cdm, rows, specification.values, about)


def sssom_values(name: str, values: Iterable[ValueRow]) -> bytes:
    """Value rows alone as a mapping set, for the source called `name`."""
    return _mapping_set(name, "", [], values)


def _mapping_set(
    name: str,
    cdm: str,
    pairs: Iterable[tuple[str, ...]],
    values: Iterable[ValueRow],
    about: Iterable[str] = (),
) -> bytes:
    name = _escaped(name)
    answered = [
        _value_row(row)
        for row in values
        if row.settled or (row.concept_id and row.status is not Status.REJECTED)
    ]
    prefixes: dict[str, str] = {}
    if cdm:
        prefixes |= {
            "omop": f"urn:omopmap:cdm:{quote(cdm)}:",
            "source": f"urn:omopmap:source:{name}:",
        }
    if answered:
        prefixes |= {"code": f"urn:omopmap:code:{name}:", "concept": _ATHENA}
    # Percent-encoding leaves nothing that YAML or a spreadsheet would read as more than text.
    metadata = (
        *["curie_map:"] * bool(prefixes),
        *(f'  {prefix}: "{start}"' for prefix, start in prefixes.items()),
        f"mapping_set_id: urn:omopmap:mapping:{name}",
        *about,
        "license: https://w3id.org/sssom/license/unspecified",
        "mapping_tool: omopmap",
        *('subject_source: "source:"', 'object_source: "omop:"') * (bool(cdm) and not answered),
    )
    rows = ([" ".join(cell.split()) for cell in row] for row in (*pairs, *answered))
    table = delimited(_HEADER, rows, "\t").replace(b"\r\n", b"\n")
    return "".join(f"#{line}\n" for line in metadata).encode() + table


def _value_row(row: ValueRow) -> tuple[str, ...]:
    """Build a value row's SSSOM row. A column's own concept stands under the column's name."""
    parts = filter(None, (row.source_table, row.source_column, row.code or row.source_column))
    cells = value_cells(row) | {"field": row.field}
    return (
        f"code:{'.'.join(map(_escaped, parts))}",
        row.name,
        "skos:relatedMatch" if row.is_beside else "skos:closeMatch",
        f"concept:{row.concept_id}" if row.concept_id else _NO_TERM,
        row.concept_name,
        *_decision(row),
        _other({name: cells[name] for name in _OTHER}),
        row.comment,
    )


def _decision(row: Pair | ValueRow) -> tuple[str, ...]:
    """The justification, author, date and confidence of a row."""
    by_person = row.status in (Status.REVIEWED, Status.DISPUTED)
    return (
        f"semapv:{'ManualMappingCuration' if by_person else 'SemanticSimilarityThresholdMatching'}",
        # Escape `|`, which SSSOM reads as a separator between authors.
        row.decided_by.replace("\\", "\\\\").replace("|", "\\|"),
        row.decided_at.date().isoformat() if row.decided_at else "",
        "" if row.status is Status.REVIEWED else decimal(row.probability),
    )


def _other(said: Mapping[str, str]) -> str:
    return "|".join(f"{name}={_escaped(value)}" for name, value in said.items() if value)


def _row(pair: Pair) -> tuple[str, ...]:
    """Build a pair's SSSOM row. No match is `exactMatch`: a column and a field always differ."""
    other = {"status": pair.status, "kind": pair.kind, "group": pair.group}
    other |= {name: getattr(pair, name) for name in RULES}
    other["by_domain"] = "yes" if pair.by_domain else ""
    is_table = pair.kind is Kind.TABLE
    related = is_table or pair.kind in (Kind.LOOKUP, Kind.DERIVED)
    return (
        *_term("source", pair.source_table, pair.source_column, is_table),
        "skos:relatedMatch" if related else "skos:closeMatch",
        *_term("omop", pair.target_table, pair.target_column, is_table),
        *_decision(pair),
        _other(other),
        f"{provenance(pair)} {rules_text(pair)} {pair.logic} {pair.comment}",
    )


def _term(prefix: str, table: str, name: str, is_table: bool) -> tuple[str, str]:
    """The identifier and the label of a column, a field or a table."""
    if is_table:
        return f"{prefix}:{_escaped(table)}", table
    if not name:
        return _NO_TERM, ""
    return f"{prefix}:{_escaped(table)}.{_escaped(name)}", f"{table}.{name}"


def _escaped(name: str) -> str:
    return quote(name, safe="").replace(".", "%2E").replace("~", "%7E")
