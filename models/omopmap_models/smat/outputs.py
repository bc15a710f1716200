"""The network's outputs for a grid, whichever library runs it."""

from typing import Generic, NamedTuple, TypeVar

Array = TypeVar("Array")


class Outputs(NamedTuple, Generic[Array]):
    """Logits and vectors, with a row for each source table and column that was given."""

    pairs: Array
    """(rows, fields)"""
    feeds: Array
    """(rows, target tables): on a table's row, the logit that it feeds each target table."""
    roles: Array
    """(rows, roles)"""
    nothing: Array
    """(rows,): the logit that a column maps to nothing, or that a table feeds nothing."""
    vectors: Array
    """(rows, width): unit length."""
