"""Telling a header from a patient's row, with nothing but that one row to go by."""

import re
from collections.abc import Sequence

from omopmap.readers.sheets import cells
from omopmap.readers.sheets.extracts import names_identity

_KEY_OR_TIME = re.compile(
    r"(?i:[a-z]\w*_(id|key|no|nr|num|seq|date|dt|dttm|time|datetime))|[A-Za-z]+[a-z](Id|ID|Date)|"
    r"(?i:(study|record|row|item)id|[a-z]+ id)"
)
_VALUE = re.compile(
    r"(?i).*(\w@\w|[\x01-\x08]).*|[0-9a-f-]{32,}|[<>]=? ?[\d.]+|\d[\d-]+T\d\d:.*|"
    r"\d\d?-?[a-z]{3}-?\d\d.*|[a-z]\d\d\.\d+|null|\\N|true|false|(fe)?male"
)
"""An e-mail address, binary data, a hash, a bound, a time, SAS's date, an ICD code, or a word."""
_NUMBERED = re.compile(r"[A-Za-z]{1,8}[-_ ]?\d{3,}")
_KEY = re.compile(r"(?i:.*[_ ](id|key|no|nr|num)|mrn|u?subjid|patid)|.*[a-z](Id|ID)")
_WORDS = re.compile(r"[^\W\d_]+([ ,.'-]+[^\W\d_]+)*")
_NAME = re.compile(r"[\w ()/.#-]{1,100}")


def has_values(row: Sequence[str]) -> bool:
    """Whether any cell is a number, a date, an identifier or the like."""
    opens_with_number = bool(row) and _NUMBERED.fullmatch(row[0]) is not None
    return opens_with_number or any(
        cells.is_number(cell) or cells.is_date_or_identifier(cell) or _VALUE.fullmatch(cell)
        for cell in (text[:100] for text in row)
    )


def is_header(row: Sequence[str]) -> bool:
    """Whether a row has the names that columns usually have.

    One such word is not enough, since a patient's row may hold "death" or "ID" (Idaho).

    >>> is_header(["patient_id", "ward"]), is_header(["Okafor", "Mary", "death"])
    (True, False)
    """
    names = {cell for cell in row if _NAME.fullmatch(cell) and cell.count(" ") < 3}
    # A phrase counts only if it is mostly such words: "Date of birth", but not "full code".
    usual = {name for name in names if _share_of_usual_words(name) > 0.5 or _is_compound(name)}
    # A patient's row may be a name and such words, as in a log of changes. Only a key that is
    # written in the same case outweighs that.
    cases = {name[0].isupper() for name in names if _KEY.fullmatch(name)}
    if any(cell[0].isupper() not in cases for cell in _possible_people(row)):
        return False
    keyed = any(_KEY_OR_TIME.fullmatch(n) or (names_identity(n) and len(n) > 7) for n in usual)
    opens_with_key = bool(row) and row[0].lower() in ("id", "mrn", "subjid", "usubjid", "patid")
    # Usual words alone do not outweigh a surname, wherever it stands: "Weight,Smith,Unit".
    has_surname = any(cell.istitle() and _is_unknown(cell) for cell in row)
    return keyed or opens_with_key or (len(usual) > min(2, len(row) / 2) and not has_surname)


def _possible_people(row: Sequence[str]) -> list[str]:
    """The cells that may be a person's name: unknown words that come first, or are capitalised."""
    return [
        cell
        for i, cell in enumerate(row)
        if (i == 0 or (" " in cell and cell.istitle())) and _is_unknown(cell)
    ]


def _is_unknown(cell: str) -> bool:
    """Whether a cell is only words, and none that columns' names usually have."""
    return _WORDS.fullmatch(cell[:100]) is not None and not (
        _share_of_usual_words(cell) or _is_compound(cell) or cells.is_abbreviated(cell)
    )


def _share_of_usual_words(name: str) -> float:
    words = [word for word in name.split() if not word.startswith("(")]
    return sum(cells.is_common_name(w) or names_identity(w) for w in words) / max(len(words), 1)


def _is_compound(name: str) -> bool:
    return _KEY_OR_TIME.fullmatch(name) is not None
