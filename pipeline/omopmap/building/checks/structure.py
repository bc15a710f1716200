"""Checks of the schema: its tables, their fields and the fields' types."""

from collections.abc import Iterator, Mapping

from sqlglot import exp

from omopmap.building.checks.kinds import Check, CheckResult
from omopmap.building.checks.tables import Fetch
from omopmap.schema.cdm import Cdm, Field
from omopmap.schema.datatypes import Datatype, classify

Types = Mapping[str, Mapping[str, str]]
"""The database's name for the type of each field of each table."""


def read_types(fetch: Fetch, schema: str, catalog: str | None) -> Types:
    """What the database says that `schema` holds."""
    query = (
        exp.select("table_name", "column_name", "data_type")
        .from_("information_schema.columns")
        .where(exp.column("table_schema").eq(schema))
        .where(exp.column("table_catalog").eq(catalog or exp.func("current_database")))
    )
    types: dict[str, dict[str, str]] = {}
    for table, field, datatype in fetch(query):
        types.setdefault(table, {})[field] = datatype
    return types


def check_structure(cdm: Cdm, types: Types) -> Iterator[CheckResult]:
    """A result for each table and each field. A missing table's fields are not listed too."""
    for table in cdm.tables:
        yield CheckResult(Check.TABLE, table.name, "", int(table.name not in types), 1)
        for field in table.fields if table.name in types else ():
            found = types[table.name].get(field.name)
            yield CheckResult(Check.FIELD, table.name, field.name, int(found is None), 1)
            if found is not None:
                wrong = not _fits(found, field)
                yield CheckResult(Check.DATATYPE, table.name, field.name, int(wrong), 1)


def sound_fields(cdm: Cdm, types: Types) -> dict[str, dict[str, Field]]:
    """For each table that exists, the fields that exist and have the right type."""
    return {
        table.name: {
            field.name: field
            for field in table.fields
            if field.name in found and _fits(found[field.name], field)
        }
        for table in cdm.tables
        if (found := types.get(table.name))
    }


def _fits(datatype: str, field: Field) -> bool:
    wanted = classify(field.type)
    if wanted is Datatype.DATE:
        return datatype.lower().startswith("date" if field.type == "date" else "timestamp")
    return wanted in (classify(datatype), Datatype.UNKNOWN)
