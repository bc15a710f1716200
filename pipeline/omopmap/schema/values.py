"""Value maps: the concepts that people chose for a column's codes."""

from collections.abc import Mapping

from omopmap.schema.names import Key

ValueMaps = Mapping[Key, Mapping[str, tuple[int, ...]]]
"""By column and then by code. The column's own name as a code gives the column's own concept."""
