"""Starting queries for an ETL, as one SQL script or as a dbt project."""
