"""The stewards' review app, as an Airflow plugin."""
