"""The compiler from a mapping to SQL. It reads no file and no row."""
