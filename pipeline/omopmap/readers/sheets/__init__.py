"""Rows and headers as people write them, in workbooks and in delimited text."""
