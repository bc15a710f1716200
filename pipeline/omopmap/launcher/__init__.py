"""Running Airflow on one machine, as child processes: nothing here imports it."""
