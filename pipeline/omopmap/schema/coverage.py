"""What a mapping still lacks."""

from omopmap.schema.cdm import Field


def generated(field: Field) -> bool:
    """Whether an ETL fills the field itself, with a row number or a constant such as the type.

    `person.person_id` is not among them, since every other table has to find it again.
    """
    if field.primary_key:
        return field.name != "person_id" and field.type in ("integer", "bigint")
    return field.name.endswith("_type_concept_id") or field.key in {
        ("cost", "cost_domain_id"),
        ("note", "encoding_concept_id"),
        ("note", "language_concept_id"),
    }
