"""The Airflow DAGs: wiring only."""

from omopmap_models.telemetry import disable_telemetry

disable_telemetry()
