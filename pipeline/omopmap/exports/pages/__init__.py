"""Self-contained HTML: the report of a run, and the ETL design document."""
