"""How much input is read. Past these it is refused; below them time and memory are linear."""

MEGABYTE = 1_000_000
FILE_BYTES = 100 * MEGABYTE
"""Of a file, and of what a gzipped one unpacks to."""
UNPACKED_BYTES = 250 * MEGABYTE
"""Of a workbook."""
NESTING = 100
"""Levels of JSON or YAML."""
YAML_NODES = 3_000_000
"""With aliases expanded."""
COLUMNS = 200_000
ROWS = 1_048_576
"""Of one sheet, as in Excel."""
CELLS = 30_000_000
"""Of the rectangle that holds a sheet's content."""
FAULTS = 1_000
"""Reading stops once a file has this many."""
