"""Everything that reads users' input: `dictionary.read_dictionary` and `mapping.read_mapping`."""
