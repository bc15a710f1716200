"""The checks of a table's concepts, in one scan of it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from omopmap.building.checks.kinds import Check, CheckResult
from omopmap.building.checks.tables import BuiltTables, quoted
from omopmap.schema.cdm import Field
from omopmap.schema.codes import ANY
from omopmap.vocabulary.fields import declared_limits

_CONCEPT = "concept_id", "standard_concept", "invalid_reason", "domain_id", "concept_class_id"


class _Use(NamedTuple):
    """A count of the rows whose concept, in one field, has these properties."""

    zero: bool
    found: bool
    standard: bool
    domain: str | None
    concept_class: str | None
    rows: int


def check_concepts(built: BuiltTables, table: str) -> Iterator[CheckResult]:
    """Check a table's concept fields. Rows are grouped first, to keep the vocabulary join small."""
    fields = [field for field in built.fields[table].values() if field.references == "concept"]
    if not fields or not built.has("concept", *_CONCEPT):
        return
    names = [quoted(field.name) for field in fields]
    by_field = " UNION ALL ".join(
        f"SELECT {place} AS place, {name} AS id, SUM(row_count) AS row_count FROM combinations "
        f"WHERE {name} IS NOT NULL GROUP BY {name}"
        for place, name in enumerate(names)
    )
    uses = defaultdict(list)
    for place, *use in built.rows(f"""
        WITH combinations AS MATERIALIZED (
            SELECT {", ".join(names)}, COUNT(*) AS row_count
            FROM {built.name(table)} GROUP BY {", ".join(names)}
        ), used AS MATERIALIZED ({by_field}), described AS (
            SELECT concept_id, MIN(domain_id) AS domain_id, MIN(concept_class_id) AS class_id,
                MIN(CASE WHEN standard_concept = 'S' AND COALESCE(invalid_reason, '') = ''
                    THEN 1 ELSE 0 END) AS standard
            FROM {built.name("concept")} WHERE concept_id IN (SELECT id FROM used)
            GROUP BY concept_id
        )
        SELECT place, id = 0, concept_id IS NOT NULL, standard = 1, domain_id, class_id,
            CAST(SUM(row_count) AS BIGINT)
        FROM used LEFT JOIN described ON concept_id = id GROUP BY 1, 2, 3, 4, 5, 6
    """):
        uses[place].append(_Use(*use))
    for place, field in enumerate(fields):
        for check, judged in _judge(field, uses[place]).items():
            breaking = sum(use.rows for use, holds in judged if not holds)
            checked = sum(use.rows for use, _ in judged)
            yield CheckResult(check, table, field.name, breaking, checked)


def _judge(field: Field, uses: Sequence[_Use]) -> dict[Check, list[tuple[_Use, bool]]]:
    """For each check of `field`, the uses that it applies to and whether it holds for them."""
    judged = {Check.FOREIGN_KEY: [(use, use.found) for use in uses]}
    if "source_concept_id" in field.name and field.key not in declared_limits():
        return judged
    mapped = [use for use in uses if use.found and not use.zero]
    judged[Check.MAPPED] = [(use, not use.zero) for use in uses]
    judged[Check.STANDARD] = [(use, use.standard) for use in mapped]
    allowed = declared_limits().get(field.key, ANY)
    if allowed.domains:
        judged[Check.DOMAIN] = [(use, use.domain in allowed.domains) for use in mapped]
    if allowed.classes:
        judged[Check.CLASS] = [(use, use.concept_class in allowed.classes) for use in mapped]
    return judged
