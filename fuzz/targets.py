"""The parsers to fuzz, each with the files that its seeds are taken from."""

import html
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from omopmap.etl.expressions import RuleError, check_expression, check_join
from omopmap.readers.choices.text import find_list
from omopmap.readers.codes import listed_rows
from omopmap.readers.dictionary import read_dictionary
from omopmap.readers.document import Document, Upload
from omopmap.readers.mapping import read_mapping
from omopmap.readers.mappings.expressions import is_plain_value
from omopmap.schema.catalogue import load_cdm
from omopmap.schema.dictionary import Column, Dictionary, Table
from omopmap.schema.hints import Hints

DICTIONARY = read_dictionary(["examples/dictionary.csv"]).dictionary
CDM = load_cdm()
_TYPES = {"id": "", "n": "int", "day": "date", "flag": "boolean", "code": "", "none": "", "dmy": ""}
ROWS = Dictionary(
    tuple(Table(t, tuple(Column(t, *typed) for typed in _TYPES.items())) for t in ("t", "u", "v"))
)
"""The tables that the tests' expressions name."""
LAZY_IMPORTS = ("omopmap.etl.translation", "omopmap.schema.mapping_file", "lxml.etree", "pyarrow")
"""Modules that the parsers import late. They would miss instrumenting, or count as a hang."""


class Target(NamedTuple):
    parse: Callable[[bytes], object]
    seeds: tuple[str, ...]
    """Patterns of files. A Python file gives each of its strings as a seed."""


def _file(name: str, content: bytes) -> Upload:
    """An upload in UTF-8, so that little time goes on guessing encodings."""
    return Upload(name, content.decode(errors="ignore").encode())


def _sheets(name: str, content: bytes) -> Upload:
    """A text file; or, if form feeds part it into names and rows with bars, a file of sheets."""
    parts = html.escape(content.decode(errors="ignore")).split("\f")
    if not parts[1:]:
        return _file(name, content)
    tables = (text.replace("\n", "<tr><td>").replace("|", "<td>") for text in parts[1::2])
    page = map("<h1>{}</h1><table><tr><td>{}</table>".format, parts[::2], tables)
    return Upload(name, f"<html>{''.join(page)}".encode())


def _value_lists(content: bytes) -> None:
    for declared in (False, True):
        find_list(content.decode(errors="ignore"), declared=declared)
    read_dictionary([_sheets("values.csv", content)])


def _expressions(content: bytes) -> None:
    text = content.decode(errors="ignore")
    is_plain_value(text, _TYPES, ROWS.index)
    for condition in (False, True):
        with suppress(RuleError):
            check_expression(text, ROWS, "t", condition=condition)
    with suppress(RuleError):
        check_join(text, ROWS, "t")


TARGETS = {
    "ddl": Target(
        lambda content: read_dictionary([_file("schema.sql", content)]),
        ("tests/readers/test_sql.py", "tests/readers/test_names.py", "tests/readers/**/*.sql"),
    ),
    "sheets": Target(
        lambda content: read_dictionary([_sheets("dictionary.csv", content)]),
        (
            *("tests/readers/test_spreadsheets.py", "tests/readers/test_patient_rows.py"),
            *("tests/readers/**/*.csv", "examples/dictionary.csv"),
        ),
    ),
    "values": Target(_value_lists, ("tests/readers/test_value_lists.py",)),
    "mappings": Target(
        lambda content: read_mapping(_sheets("mapping", content), DICTIONARY, CDM),
        ("tests/readers/test_mapping*.py", "tests/readers/**/*mapping*", "examples/mapping.csv"),
    ),
    "expressions": Target(_expressions, ("tests/etl/test_expressions.py",)),
    "codes": Target(
        lambda content: listed_rows(Document(_file("codes", content)), known=False),
        ("tests/readers/test_codes.py", "examples/codes.csv", "examples/values.csv"),
    ),
    "formats": Target(
        lambda content: read_dictionary([_file("download", content)]),
        (
            *(f"tests/readers/test_{name}.py" for name in ("markup", "standards", "formats")),
            *(f"tests/readers/**/*.{suffix}" for suffix in ("md", "html", "json", "yml")),
        ),
    ),
    "extracts": Target(
        lambda content: read_dictionary([Upload("rows.csv", content)], Hints(extract=True)),
        ("tests/readers/test_extracts.py",),
    ),
}
