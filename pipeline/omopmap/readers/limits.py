"""How much input is read. Past these it is refused; below them time and memory are linear."""

MEGABYTE = 1_000_000
FILE_BYTES = 100 * MEGABYTE
"""The size of a file, and of a gzipped file's content."""
UNPACKED_BYTES = 250 * MEGABYTE
"""The size of a workbook once it is unzipped."""
NESTING = 100
"""Levels of JSON or YAML."""
YAML_NODES = 3_000_000
"""The number of values in a YAML file, with its aliases expanded."""
COLUMNS = 200_000
ROWS = 1_048_576
"""The rows of one sheet, as in Excel."""
CELLS = 30_000_000
"""The cells in the smallest rectangle that holds a sheet's content."""
CODE_ROWS = 500_000
"""The rows of a code list."""
FAULTS = 1_000
"""Reading stops once a file has this many faults."""
