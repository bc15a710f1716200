"""The names of a pair's attributes, as the mapping files use them. All come from `Pair`."""

from dataclasses import fields

from omopmap.schema.mapping import DETAILS, NOTES, Pair

_ALL = tuple(field.name for field in fields(Pair))
ENDS = tuple(name for name in _ALL if name.endswith(("_table", "_column")))
"""The attributes that name a pair's source and target."""
ATTRIBUTES = tuple(name for name in _ALL if name not in ENDS)
"""Every other attribute of a pair."""
RULES = tuple(name for name in DETAILS if name not in (*NOTES, "group"))
"""The details that the ETL executes, which must be kept exactly as they were written."""
