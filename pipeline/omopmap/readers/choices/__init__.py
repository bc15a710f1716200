"""The values that a dictionary lists for its columns: in a text, in cells, or on a sheet."""
