"""Telling from a file's content which parser it needs."""

import io
import re
import zipfile
import zlib
from enum import Enum

ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)
"""What `zipfile` raises for a damaged or encrypted archive."""
WORD_TEXT = re.compile(r"word/document\d*\.xml")
"""The name of the part of a Word file that holds its text."""
_ZIP, _OLE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_WORKBOOK_PART = re.compile(r"(?i)/?xl[/\\].*|content\.xml")
_MARKDOWN_SUFFIXES = (".md", ".markdown", ".mdx", ".qmd", ".rmd")
_MARKDOWN_RULE = re.compile(rb"(?m)^\|?(?: *+:?-++:? *+\|)++ *+(?::?-++:? *+)?\r?$")
"""The line under the header of a Markdown table."""
_OTHER_SUFFIXES = (".csv", ".tsv", ".sql", ".ddl", ".yml", ".yaml")
"""Files in which a Markdown table can only be part of a description."""
_STARTS_AS_YAML = re.compile(rb"(?:#.*\n|---\r?\n|\s)*+(?:\w*version|sources|models|seeds):")


class Syntax(Enum):
    """How a file is written, whatever it holds."""

    WORKBOOK = "workbook"
    WORD = "Word file"
    ZIP = "zip file"
    HTML = "HTML file"
    MHTML = "web archive"
    XML = "XML file"
    MARKDOWN = "Markdown file"
    JSON = "JSON file"
    TEXT = "text file"
    """Any other text: CSV, SQL or YAML."""


def syntax_of(content: bytes, suffix: str) -> Syntax:
    """Find a file's syntax. Its suffix counts only where the content leaves a doubt.

    >>> syntax_of(b"<table><tr><td>a", ".xls").name, syntax_of(b"<5,low", ".csv").name
    ('HTML', 'TEXT')
    """
    if content.startswith((_ZIP, _OLE)):
        return _container(content, suffix)
    if suffix in _MARKDOWN_SUFFIXES:
        return Syntax.MARKDOWN
    # Without its zeros and byte order mark, UTF-16 can be searched as ASCII.
    text = content.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe").strip()
    if (text.startswith(b"<") or suffix in (".html", ".htm")) and (found := _tagged(text)):
        return found
    if re.match(rb'\{\s*["}]|\[\s*(?:[{\]]|\[(?!_TOC))', text) or (
        suffix == ".json" and b"{" in text
    ):
        return Syntax.JSON
    if re.search(rb"(?im)^content-type: multipart/related", text[:2000]):
        return Syntax.MHTML
    may_be_markdown = suffix not in _OTHER_SUFFIXES and not _STARTS_AS_YAML.match(text)
    return Syntax.MARKDOWN if may_be_markdown and _MARKDOWN_RULE.search(text) else Syntax.TEXT


def _container(content: bytes, suffix: str) -> Syntax:
    try:
        names = zipfile.ZipFile(io.BytesIO(content)).namelist() if content[:4] == _ZIP else []
    except ZIP_ERRORS:
        names = []
    if not names:  # An old Excel file, or one that is damaged or has a password.
        return {".docx": Syntax.WORD, ".zip": Syntax.ZIP}.get(suffix, Syntax.WORKBOOK)
    if any(map(WORD_TEXT.fullmatch, names)):
        return Syntax.WORD
    is_workbook = suffix == ".xlsx" or any(map(_WORKBOOK_PART.fullmatch, names))
    return Syntax.WORKBOOK if is_workbook else Syntax.ZIP


def _tagged(text: bytes) -> Syntax | None:
    if re.search(rb"(?i)<(!doctype html|html)\b", text[:2000]):
        return Syntax.HTML
    if text.startswith(b"<?xml"):
        return Syntax.XML
    if re.search(rb"(?i)</t[dh]>|<tr>", text):
        return Syntax.HTML
    return Syntax.XML if text.endswith(b">") else None
