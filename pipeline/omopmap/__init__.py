"""Map a health database's data dictionary to the OMOP Common Data Model."""

from omopmap_models.telemetry import disable_telemetry

disable_telemetry()
