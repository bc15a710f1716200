"""Running every check on a built CDM."""

from omopmap.building.checks.concepts import check_concepts
from omopmap.building.checks.kinds import CheckResult
from omopmap.building.checks.people import check_people
from omopmap.building.checks.rows import check_rows
from omopmap.building.checks.structure import check_structure, read_types, sound_fields
from omopmap.building.checks.tables import BuiltTables, Fetch
from omopmap.etl.branches import is_vocabulary
from omopmap.schema.cdm import Cdm


def run_checks(
    cdm: Cdm, fetch: Fetch, schema: str = "cdm", catalog: str | None = None
) -> list[CheckResult]:
    """The results for the tables in `schema`, without those that had nothing to check.

    `catalog` is the database that holds the schema, where that is not the current one.
    """
    types = read_types(fetch, schema, catalog)
    built = BuiltTables(fetch, schema, catalog, sound_fields(cdm, types))
    results = list(check_structure(cdm, types))
    for table in built.fields:
        # The vocabulary's rows are OHDSI's, and a download may hold only some.
        if not is_vocabulary(table) and _has_rows(built, table):
            results += [*check_rows(built, table), *check_concepts(built, table)]
    return [result for result in (*results, *check_people(built)) if result.checked]


def _has_rows(built: BuiltTables, table: str) -> bool:
    return bool(built.rows(f"SELECT 1 FROM {built.name(table)} LIMIT 1"))
