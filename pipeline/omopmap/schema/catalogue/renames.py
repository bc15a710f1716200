"""Fields that CDM versions know under different names."""

from omopmap.schema.cdm import Cdm
from omopmap.schema.names import Key, key

# Each line is one field: its name in 5.4, then in 5.3 or 6.0.
_RENAMES = """
visit_occurrence.admitted_from_concept_id    visit_occurrence.admitting_source_concept_id
visit_occurrence.admitted_from_source_value  visit_occurrence.admitting_source_value
visit_occurrence.discharged_to_concept_id    visit_occurrence.discharge_to_concept_id
visit_occurrence.discharged_to_source_value  visit_occurrence.discharge_to_source_value
visit_detail.admitted_from_concept_id        visit_detail.admitting_source_concept_id
visit_detail.admitted_from_source_value      visit_detail.admitting_source_value
visit_detail.discharged_to_concept_id        visit_detail.discharge_to_concept_id
visit_detail.discharged_to_source_value      visit_detail.discharge_to_source_value
visit_detail.parent_visit_detail_id          visit_detail.visit_detail_parent_id
death.death_datetime                         person.death_datetime
drug_era.drug_era_start_date                 drug_era.drug_era_start_datetime
drug_era.drug_era_end_date                   drug_era.drug_era_end_datetime
dose_era.dose_era_start_date                 dose_era.dose_era_start_datetime
dose_era.dose_era_end_date                   dose_era.dose_era_end_datetime
condition_era.condition_era_start_date       condition_era.condition_era_start_datetime
condition_era.condition_era_end_date         condition_era.condition_era_end_datetime
"""
_FIELDS = [[key(*name.split(".")) for name in line.split()] for line in _RENAMES.splitlines()]
_NAMES = {name: names for names in _FIELDS for name in names}


def spellings(field: Key) -> list[Key]:
    """The field's own name, then its names in every version."""
    return [field, *_NAMES.get(field, ())]


def translate(field: Key, cdm: Cdm) -> Key | None:
    """What `cdm` calls a field of any version; None where it has no such field."""
    return next((name for name in spellings(key(*field)) if name in cdm.index), None)
