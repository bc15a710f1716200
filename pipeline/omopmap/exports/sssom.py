"""The mapping in SSSOM, the Simple Standard for Sharing Ontological Mappings, as TSV."""

from urllib.parse import quote

from omopmap.exports.delimited import decimal, delimited
from omopmap.exports.specification import Specification
from omopmap.exports.wording import provenance, rules_text
from omopmap.schema.attributes import RULES
from omopmap.schema.mapping import Kind, Pair, Status

_NO_TERM = "sssom:NoTermFound"
_HEADER = (
    *("subject_id", "subject_label", "predicate_id", "object_id", "object_label"),
    *("mapping_justification", "author_label", "mapping_date", "confidence", "other", "comment"),
)


def sssom_tsv(specification: Specification) -> bytes:
    """The mapping set, with its metadata in comment lines at the top."""
    source = f"urn:omopmap:source:{_escaped(specification.name)}:"
    cdm = f"urn:omopmap:cdm:{quote(specification.cdm.version)}:"
    # Percent-encoding leaves nothing that YAML or a spreadsheet would read as more than text.
    metadata = (
        "curie_map:",
        f'  omop: "{cdm}"',
        f'  source: "{source}"',
        f"mapping_set_id: urn:omopmap:mapping:{_escaped(specification.name)}",
        "license: https://w3id.org/sssom/license/unspecified",
        "mapping_tool: omopmap",
        'subject_source: "source:"',
        'object_source: "omop:"',
    )
    rows = ([" ".join(cell.split()) for cell in _row(pair)] for pair in specification.in_use)
    table = delimited(_HEADER, rows, "\t").replace(b"\r\n", b"\n")
    return "".join(f"#{line}\n" for line in metadata).encode() + table


def _row(pair: Pair) -> tuple[str, ...]:
    """Build a pair's SSSOM row. No match is `exactMatch`: a column and a field always differ."""
    by_person = pair.status in (Status.REVIEWED, Status.DISPUTED)
    other = {"status": pair.status, "kind": pair.kind, "group": pair.group}
    other |= {name: getattr(pair, name) for name in RULES}
    other["by_domain"] = "yes" if pair.by_domain else ""
    is_table = pair.kind is Kind.TABLE
    related = is_table or pair.kind in (Kind.LOOKUP, Kind.DERIVED)
    return (
        *_term("source", pair.source_table, pair.source_column, is_table),
        "skos:relatedMatch" if related else "skos:closeMatch",
        *_term("omop", pair.target_table, pair.target_column, is_table),
        f"semapv:{'ManualMappingCuration' if by_person else 'SemanticSimilarityThresholdMatching'}",
        # Escape `|`, which SSSOM reads as a separator between authors.
        pair.decided_by.replace("\\", "\\\\").replace("|", "\\|"),
        pair.decided_at.date().isoformat() if pair.decided_at else "",
        "" if pair.status is Status.REVIEWED else decimal(pair.probability),
        "|".join(f"{name}={_escaped(value)}" for name, value in other.items() if value),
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
