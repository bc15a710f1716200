"""DataQualityDashboard's checks of a built CDM, in SQL that DuckDB and PostgreSQL both run."""
