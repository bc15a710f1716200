"""The records that pass between stages: dictionaries, the CDM and mappings."""
