"""The networks and their bundled weights; no database, no OMOP."""

from omopmap_models.telemetry import disable_telemetry

disable_telemetry()
