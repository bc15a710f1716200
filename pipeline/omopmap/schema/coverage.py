"""What a mapping still lacks."""

from collections.abc import Iterable

from omopmap.schema.cdm import Cdm, Field
from omopmap.schema.mapping import Pair


def generated(field: Field) -> bool:
    """Whether an ETL makes the field itself: a row number, or a constant for the rows' origin.

    `person.person_id` is not among them, since every other table has to find it again.
    """
    if field.primary_key:
        return field.name != "person_id" and field.type in ("integer", "bigint")
    return field.name.endswith("_type_concept_id") or field.key in {
        ("cost", "cost_domain_id"),
        ("note", "encoding_concept_id"),
        ("note", "language_concept_id"),
    }


def unfed_required(pairs: Iterable[Pair], cdm: Cdm) -> list[Field]:
    """The required fields that no pair feeds, in the tables that are fed, in the CDM's order.

    Pairs count whatever their status. Fields that an ETL generates are left out.
    """
    fed = {pair.target for pair in pairs if pair.target_column}
    tables = {table for table, _ in fed}
    return [
        field
        for field in cdm.fields
        if field.required and field.table in tables and field.key not in fed
        if not generated(field)
    ]
