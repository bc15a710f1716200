"""The stewards' review app, as an Airflow plugin."""

from omopmap_models.telemetry import disable_telemetry

disable_telemetry()
