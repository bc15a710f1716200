"""The flows and unmapped columns of a `mapping.yaml`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from omopmap.readers.document import Document, Location
from omopmap.readers.formats.mapping_yaml import OpenedYaml, open_mapping_yaml
from omopmap.readers.listing import Faults
from omopmap.readers.mappings.raw_pair import RawPair
from omopmap.schema.attributes import ATTRIBUTES
from omopmap.schema.catalogue import VERSIONS
from omopmap.schema.mapping import Kind

if TYPE_CHECKING:
    from omopmap.schema.mapping_file import RuleEntry

_LOCATING_KEYS = {"source", "target", "group", "fields"}
"""The keys that only locate a flow. A flow with any other key has a rule of its own."""


def default_cdm(mapping: Location | None) -> str:
    """The CDM to use where none is given: the built-in one that a `mapping.yaml` states, or 5.4."""
    document = Document(mapping or "")
    opened = open_mapping_yaml(document) if document.suffix in (".yaml", ".yml") else None
    return opened.content.cdm if opened and opened.content.cdm in VERSIONS else "5.4"


def entry_pairs(findings: Faults, opened: OpenedYaml) -> Iterator[RawPair]:
    """Yield a raw pair for each field, each flow that has a rule, and each unmapped column."""
    for f, flow in enumerate(opened.content.flows):
        line = opened.lines["flows", f]
        if flow.expression or flow.vocabulary:
            problem = "The flow has an expression or a vocabulary of its own."
            findings.fault(problem, "Move it to the field that it is for.", line)
        has_rule = bool(flow.model_fields_set - _LOCATING_KEYS)
        if not flow.source and (has_rule or any(field.column for field in flow.fields)):
            findings.fault("The flow has more than constants.", "Name its source table.", line)
            continue
        if has_rule:
            yield _raw_pair(flow, (flow.source, ""), (flow.target, ""), None, flow.group, line)
        for i, field in enumerate(flow.fields):
            line = opened.lines["flows", f, "fields", i]
            if not (field.column or field.expression or field.kind is Kind.CONSTANT):
                findings.fault("Nothing fills the field.", "Give a column or an expression.", line)
            if "status" not in field.model_fields_set:
                field.status = flow.status
            ends = (flow.source, field.column), (flow.target, field.field)
            yield _raw_pair(field, *ends, field.kind, field.group or flow.group, line)
    for u, entry in enumerate(opened.content.unmapped):
        line = opened.lines["unmapped", u]
        yield _raw_pair(entry, (entry.source, entry.column), ("", ""), None, entry.group, line)


def _raw_pair(
    entry: "RuleEntry",
    source: tuple[str, str],
    target: tuple[str, str],
    kind: Kind | None,
    group: str,
    line: int,
) -> RawPair:
    said = vars(entry) | dict(entry.notes or ()) | {"group": group, "join": "\n".join(entry.joins)}
    details = {name: said.get(name, "") for name in ATTRIBUTES if name not in ("status", "kind")}
    return RawPair(source, target, entry.status, kind, details, line)
