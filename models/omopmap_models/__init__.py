"""The networks and their bundled weights; no database, no OMOP."""
