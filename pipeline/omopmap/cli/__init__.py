"""The `omopmap` command."""
