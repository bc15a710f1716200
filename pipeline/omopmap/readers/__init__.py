"""Read users' files as dictionaries and mappings."""
