"""REDCap data dictionaries, as downloaded or from the API. A form is a table."""

import html
import re
from collections.abc import Iterable
from functools import partial

from omopmap.readers.choices.attaching import with_question
from omopmap.readers.document import Document
from omopmap.readers.elements import xml_root
from omopmap.readers.listing import Listing
from omopmap.readers.sheets.grid import Row, Sheet
from omopmap.readers.sheets.opening import sheets_of
from omopmap.readers.syntax import Syntax
from omopmap.readers.trees import load_json, nodes, text
from omopmap.schema.codes import Code
from omopmap.schema.dictionary import Column

FORMAT = "REDCap data dictionary"
_NAMES = ("variable field name", "field name")
_VALIDATION = "text validation type or show slider number"
_CHOICES = ("choices calculations or slider labels", "select choices or calculations")
_API_KEYS = (
    *("field_name", "form_name", "field_type", "field_label", "field_note"),
    *(header.replace(" ", "_") for header in (_VALIDATION, _CHOICES[1])),
)
_FIXED_CHOICES = {"yesno": "1, Yes | 0, No", "truefalse": "1, True | 0, False"}
_TAG = re.compile(r"</?[a-zA-Z][^<>]*>")
_INLINE_TAG = re.compile(r"</?(span|b|i|u|em|strong|a|font|sub|sup)\b[^<>]*>", re.IGNORECASE)
_TYPES = {
    "notes": "text",
    "radio": "category",
    "dropdown": "category",
    "sql": "category",
    "yesno": "boolean",
    "truefalse": "boolean",
    "calc": "number",
    "slider": "integer",
}


def read(document: Document) -> Listing | None:
    """List a project's fields. Return None for a document of another format."""
    for sheet in _sheets(document)[:1]:
        for name in _NAMES:
            needed = [name, "form name", "field type", "field label"]
            if records := sheet.records(needed, ["field note", _VALIDATION, *_CHOICES]):
                listing = Listing(document, FORMAT)
                shown = 0
                for number, cells in records:
                    if cells["field type"] == "descriptive":
                        shown += 1
                    elif any(cells[header] for header in needed[1:]):
                        _add(listing, number, cells[name], cells)
                if shown:
                    listing.note(f"passed over descriptive fields, which hold no data: {shown}")
                return listing
    return None


def _sheets(document: Document) -> list[Sheet]:
    """Open a file's sheets. The API's JSON and XML become the sheet that its CSV would be."""
    if document.syntax is Syntax.JSON:
        fields = nodes(load_json(document))
    elif document.syntax is Syntax.XML:
        fields = [{it.tag: it.text for it in item} for item in xml_root(document).iterfind("item")]
    else:
        return sheets_of(document)
    if not any("form_name" in field for field in fields):
        return []
    rows = [Row(i, [text(field, it) for it in _API_KEYS]) for i, field in enumerate(fields, 1)]
    return [Sheet("", partial(iter, [Row(0, _API_KEYS), *rows]))]


def _add(listing: Listing, row: int, name: str, cells: dict[str, str]) -> None:
    if not (name and cells["form name"]):
        listing.fault("The field has no name, or no form.", "Fill it in, or delete the row.", row)
        return
    kind = _TYPES.get(cells["field type"], cells["field type"])
    if cells["field type"] == "text":
        # date_ymd, datetime_seconds_dmy, number_2dp and so on.
        validated = cells[_VALIDATION].partition("_")[0]
        kind = validated if validated in ("date", "datetime", "time", "integer", "number") else kind
    label, note = _plain(cells["field label"]), _plain(cells["field note"])
    description = f"{label} ({note})" if label and note else label or note
    codes = with_question(_choices(cells), label or name)
    column = Column(cells["form name"], name, kind, description, not listing.size, codes=codes)
    if listing.add_column(column):
        listing.fault(f"{name} is defined twice.", "Keep one of the two rows.", row)


def _choices(cells: dict[str, str]) -> Iterable[Code]:
    """Read `1, Male | 2, Female`. The same cell holds a calculation or SQL in other fields."""
    listed = _FIXED_CHOICES.get(cells["field type"], "")
    if cells["field type"] in ("radio", "dropdown", "checkbox"):
        listed = "".join(cells[header] for header in _CHOICES)
    choices = (choice.partition(",") for choice in re.split(r"\||\n|\\n", listed))
    return {
        c.strip(): Code(c.strip(), _plain(name)) for c, _, name in choices if c.strip()
    }.values()


def _plain(rich: str) -> str:
    return " ".join(html.unescape(_TAG.sub(" ", _INLINE_TAG.sub("", rich))).split())
