"""REDCap data dictionaries, as downloaded or from the API. A form is a table."""

import html
import re
from collections.abc import Iterable

from omopmap.readers.choices.attaching import with_question
from omopmap.readers.document import Document
from omopmap.readers.listing import Listing
from omopmap.readers.sheets.opening import sheets_of
from omopmap.schema.codes import Code
from omopmap.schema.dictionary import Column

_NAMES = ("variable field name", "field name")
_VALIDATION = "text validation type or show slider number"
_CHOICES = ("choices calculations or slider labels", "select choices or calculations")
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
    for sheet in sheets_of(document)[:1]:
        for name in _NAMES:
            needed = [name, "form name", "field type", "field label"]
            if records := sheet.records(needed, ["field note", _VALIDATION, *_CHOICES]):
                listing = Listing(document, "REDCap data dictionary")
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
    text = _FIXED_CHOICES.get(cells["field type"], "")
    if cells["field type"] in ("radio", "dropdown", "checkbox"):
        text = "".join(cells[header] for header in _CHOICES)
    choices = (choice.partition(",") for choice in re.split(r"\||\n|\\n", text))
    return {
        c.strip(): Code(c.strip(), _plain(name)) for c, _, name in choices if c.strip()
    }.values()


def _plain(rich: str) -> str:
    return " ".join(html.unescape(_TAG.sub(" ", _INLINE_TAG.sub("", rich))).split())
