"""The formats that a mapping can be exported in."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from omopmap.errors import OmopmapError
from omopmap.exports.delimited import mapping_csv
from omopmap.exports.mapping_yaml import mapping_yaml
from omopmap.exports.pages.design import design_document
from omopmap.exports.riah import riah_specification
from omopmap.exports.specification import Specification
from omopmap.exports.sql import DIALECTS
from omopmap.exports.sssom import sssom_tsv
from omopmap.exports.values import stcm_csv, usagi_csv, values_csv
from omopmap.exports.workbook import workbook
from omopmap.schema.values import ValueRow

__all__ = ["DIALECTS", "FORMATS", "Format", "export"]


@dataclass(frozen=True, slots=True)
class Format:
    """One way to export a mapping."""

    title: str
    suffix: str
    media_type: str
    write: Callable[..., bytes]
    """Takes a `Specification`, and also an SQL dialect if `has_dialects`."""
    has_dialects: bool = False
    values_only: bool = False
    """Whether it holds the value maps and no pairs."""


def sql_script(specification: Specification, dialect: str) -> bytes:
    """The compiler and sqlglot are imported only by the two formats that need them."""
    from omopmap.exports.sql import script

    return script.sql_script(specification, dialect)


def dbt_project(specification: Specification, dialect: str) -> bytes:
    """As a zip."""
    from omopmap.exports.sql import dbt

    return dbt.dbt_project(specification, dialect)


def _release_of(spec: Specification) -> str:
    return spec.signature if spec.release else ""


def _of_values(
    title: str, suffix: str, write: Callable[[Sequence[ValueRow], str], bytes]
) -> Format:
    def written(spec: Specification) -> bytes:
        return write(spec.values, _release_of(spec))

    return Format(title, suffix, "text/csv", written, values_only=True)


_XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
_TSV = "text/tab-separated-values"
FORMATS = {
    "csv": Format(
        "Mapping as CSV",
        ".csv",
        "text/csv",
        lambda spec: mapping_csv(spec.pairs, _release_of(spec)),
    ),
    "yaml": Format("Mapping as YAML", ".yaml", "application/yaml", mapping_yaml),
    "xlsx": Format("Excel workbook", ".xlsx", _XLSX, workbook),
    "html": Format("ETL design document", ".html", "text/html", design_document),
    "riah": Format(
        "Rabbit-in-a-Hat specification", ".json", "application/json", riah_specification
    ),
    "sssom": Format("SSSOM mapping set", ".sssom.tsv", _TSV, sssom_tsv),
    "sql": Format("SQL script", ".sql", "application/sql", sql_script, has_dialects=True),
    "dbt": Format("dbt project", ".zip", "application/zip", dbt_project, has_dialects=True),
    "values": _of_values("Value maps as CSV", ".values.csv", values_csv),
    "usagi": _of_values("Value maps for Usagi", ".usagi.csv", usagi_csv),
    # This is loaded into a table of the CDM, which has no place for the release.
    "stcm": _of_values("source_to_concept_map", ".stcm.csv", lambda rows, _: stcm_csv(rows)),
}


def export(format: str, specification: Specification, *, dialect: str = "postgres") -> bytes:
    """The mapping as one file. The same input gives the same bytes."""
    for kind, choice, choices in (("format", format, FORMATS), ("dialect", dialect, DIALECTS)):
        if choice not in choices:
            raise OmopmapError(f"There is no {kind} {choice!r}. Choose from {', '.join(choices)}.")
    chosen = FORMATS[format]
    if chosen.has_dialects:
        return chosen.write(specification, dialect)
    return chosen.write(specification)
