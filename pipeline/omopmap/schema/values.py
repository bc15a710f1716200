"""Value maps: the concepts that people chose for a column's codes."""

from collections.abc import Mapping

from omopmap.schema.names import Key

ValueMaps = Mapping[Key, Mapping[str, tuple[int, ...]]]
"""Concept ids by column, then by code.

A code equal to the column's name means the column itself.
"""
