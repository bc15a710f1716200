"""The Python API. Import its names from `omopmap` itself."""
