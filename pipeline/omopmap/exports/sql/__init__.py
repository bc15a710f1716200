"""The compiled ETL, as one SQL script or as a dbt project."""

DIALECTS = (
    *("postgres", "duckdb", "tsql", "mysql", "oracle"),
    *("snowflake", "bigquery", "redshift", "databricks"),
)
