"""Telling a dictionary from an extract of patient rows.

A sheet is a dictionary only on positive evidence, for its names and for its descriptions. The
evidence is an unambiguous header, or cells that confirm a vague one. A role that the user names
says where to look, and is no evidence: the cells must confirm it.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby

from omopmap.readers.sheets import cells
from omopmap.readers.sheets.grid import MISSING, Row
from omopmap.readers.sheets.header_words import is_understood, meanings, plain
from omopmap.readers.sheets.layout import Content, Layout, is_name, is_type, role_of, share

_WHO = "patient|pat|pt|person|subject|subj|usubj|participant|member|paciente|patienten|患者"
_IDENTITY = re.compile(
    rf"({_WHO})|({_WHO}|p|record|encounter|visit|case|hadm|nhs|hospital|fall)"
    r"(id|no|nr|num|number)|(patient|first|last|given|family|sur|fore)name|"
    r"mrn|ssn|nhi|bsn|cpr|dob|dateofbirth|birth(date|day)|geburtsdatum|datedenaissance|生年月日"
)
_PERSONAL = re.compile(
    r"age|sex|gender|address|postcode|zip|phone|email|encounter|"
    r"geschlecht|vorname|prenom|sexe|sexo|edad|性別"
)
_RESULT = re.compile(
    r"(old|new|previous|field|item|text|num)?(value|val|result|answer|response|wert|valeur|valor)"
    r"(num|text)?|old|new|before|after|reading|ergebnis|resultat|resultado|値"
)
_VAGUE_NAME = {"field", "fields", "feld", "champ", "campo", "veld", "項目", "항목"}
_VAGUE_TEXT = {"text", "name", "fullname", "内容"}
_TICKS = {"", "x", "y", "n", "yes", "no", "✓", "✔"}
_ENOUGH_NAMES = 12
"""This many distinct names suggest a list of columns, since a log would repeat its field names."""


@dataclass(frozen=True, slots=True)
class Doubt:
    """Why a sheet is not taken for a dictionary. It quotes only header words that we know."""

    problem: str
    remedy: str


NO_DICTIONARY = Doubt(
    "This is not a data dictionary: no header names a column of column names, or its rows look "
    "like patient data.",
    "Give a file with one row for each column, under headers such as table, column, type and "
    "description. If it is an extract, --extract reads only its header.",
)


def find_doubt(layout: Layout, rows: Sequence[Row]) -> Doubt | None:
    """Return why `rows` may not be definitions of columns, or None if they clearly are."""
    if Content.COLUMN not in layout.positions:
        logged = _any_column(cells.is_date_time, layout, rows) and _vague_texts(layout)
        records = logged or not is_headed(layout, layout.positions[Content.TABLE][0])
        return NO_DICTIONARY if records or identifies_people(layout.header, rows) else None
    if holds_records(layout, rows):
        return NO_DICTIONARY
    if not _names_are_columns(layout, rows):
        return Doubt(
            f"The header {_quoted(layout, layout.positions[Content.COLUMN][0])} could stand over "
            "patient data as well as over column names.",
            'If each row defines a column, change that header to "Column name".',
        )
    for position in unproven_texts(layout, rows):
        if 2 * len(_filled(rows, position)) > len(rows):
            return Doubt(
                f"The header {_quoted(layout, position)} could stand over patient data as well as "
                "over descriptions.",
                'Change it to "Description" if it describes the columns, or to "Example" to leave '
                "it out.",
            )
    return None


def unproven_texts(layout: Layout, rows: Sequence[Row]) -> list[int]:
    """The positions of texts under a vague header, such as Notes, that may be patients' values."""
    if Content.COLUMN not in layout.positions:
        return []
    return [at for at in _vague_texts(layout) if not _are_descriptions(layout, rows, at)]


def identifies_people(header: Row, rows: Sequence[Row]) -> bool:
    """Whether a column holds patients' identifiers, names or dates of birth."""
    return _count_headers(_IDENTITY, header, rows) > 0


def names_identity(name: str) -> bool:
    """Whether a column of this name holds patients' identifiers, names or dates of birth."""
    name = plain(name)
    return bool(_IDENTITY.fullmatch(name) or re.fullmatch(rf"({_WHO})code|(full)?name", name))


def count_personal_headers(header: Row, rows: Sequence[Row]) -> int:
    """How many columns hold details such as an age, a sex or an address."""
    return _count_headers(_PERSONAL, header, rows)


def is_typed(layout: Layout, rows: Sequence[Row]) -> bool:
    """Whether most rows give a data type."""
    position = layout.position(Content.TYPE)
    return position is not None and share(cells.is_data_type, rows, position) > 0.5


def has_common_names(layout: Layout, rows: Sequence[Row]) -> bool:
    """Whether several of the names are like `visit_id` or "Date of birth"."""
    names = {name for row in rows if (name := layout.cell(row, Content.COLUMN))}
    return sum(map(cells.is_common_name, names)) >= min(3, len(names) / 4) > 0


def _names_are_columns(layout: Layout, rows: Sequence[Row]) -> bool:
    """Whether the header, the data types or the names themselves show that these are columns."""
    name, header = layout.positions[Content.COLUMN][0], layout.cell(layout.header, Content.COLUMN)
    says_column, several_roles = "column" in meanings(header), _count_headed_roles(layout) > 1
    understood = 2 * sum(map(is_understood, layout.header.filled)) > len(layout.header.filled)
    if says_column and plain(header) not in _VAGUE_NAME and (understood or several_roles):
        return True
    # Under "Name", the type "Text" proves nothing: a message to a patient is a text too.
    types = is_typed(layout, rows), _hints_at_types(layout, rows)
    if all(types) or (says_column and any(types)):
        return True
    if _is_one_persons_form(layout, rows):
        return False
    if not (says_column or (understood and several_roles and is_headed(layout, name))):
        return name in layout.named and _are_unlike_people(layout, rows)
    texts = [
        at for at in layout.positions.get(Content.DESCRIPTION, ()) if not _is_vague(layout, at)
    ]
    unlike_people = share(cells.is_column_name, rows, name)
    if (
        unlike_people >= 0.5
        or any(_is_personal_detail(row.at(name)) for row in rows)
        or sum((says_column, bool(texts), _lists_tables(layout, rows))) >= 2
    ):
        return True
    # `UNITNO` and `ward_stay` look like the names `OKAFOR` and `okafor_mary`: seek more evidence.
    technical = share(cells.is_technical, rows, name) > 0.5
    return share(_is_token, rows, name) > 0.5 and (
        unlike_people >= 0.2
        or has_common_names(layout, rows)
        or any(_spells_out(layout, rows, at) for at in texts)
        or (technical and any(share(cells.has_common_word, rows, at) >= 0.4 for at in texts))
    )


def _are_unlike_people(layout: Layout, rows: Sequence[Row]) -> bool:
    """Whether the names show by themselves that they are columns, with no help from a header."""
    names = set(_filled(rows, layout.positions[Content.COLUMN][0]))
    # `quill` is written as `hgb` is, but it could be a surname.
    worded = {name for name in names if name.isalpha() and name.islower()}
    sure = [
        name
        for name in names
        if cells.is_common_name(name)
        or cells.is_abbreviated(name)
        or (name not in worded and cells.is_column_name(name))
    ]
    texts = layout.positions.get(Content.DESCRIPTION, ())
    return len(sure) >= max(min(2, len(names)), 0.3 * len(names)) or any(
        _spells_out(layout, rows, at) for at in texts
    )


def _count_headed_roles(layout: Layout) -> int:
    """The number of roles that the file's own headers give."""
    return sum(any(is_headed(layout, i) for i in at) for at in layout.positions.values())


def is_headed(layout: Layout, position: int) -> bool:
    """Whether a column has its role by its header, and not only by the user's word."""
    found = role_of(layout.header.at(position))
    return position not in layout.named or (
        found is not None and found[0] == layout.named[position]
    )


def _is_token(name: str) -> bool:
    """Whether a name is fit for a database, and is not just one capitalised word."""
    return is_name(name) and not (name.isalpha() and name.istitle())


def _hints_at_types(layout: Layout, rows: Sequence[Row]) -> bool:
    position = layout.position(Content.TYPE)
    return position is not None and share(is_type, rows, position) > 0.5


def _is_personal_detail(name: str) -> bool:
    """Whether a name is like `patient_id`, "Date of birth" or "Sex", but not a bare "Pat"."""
    name = plain(name)
    return not re.fullmatch(_WHO, name) and any(p.fullmatch(name) for p in (_IDENTITY, _PERSONAL))


def _is_one_persons_form(layout: Layout, rows: Sequence[Row]) -> bool:
    """Whether details such as "Name" and "Date of birth" are filled in, and not described."""
    filled = described = 0
    for row in rows:
        name, text = layout.cell(row, Content.COLUMN), layout.cell(row, Content.DESCRIPTION)
        if text and (_is_personal_detail(name) or plain(name) == "name"):
            if cells.is_description(text) or cells.abbreviations(name, text):
                described += 1
            # A single word, or a code list such as 1=male, counts as neither.
            elif re.fullmatch(r"[^=]*[\d ][^=]*", text):
                filled += 1
    return filled > described


def _spells_out(layout: Layout, rows: Sequence[Row], position: int) -> bool:
    """Whether the names are often abbreviations of the texts beside them, each in its own way."""
    found = [
        cells.abbreviations(layout.cell(row, Content.COLUMN), row.at(position)) for row in rows
    ]
    matched = min(sum(map(bool, found)), len(set().union(*found)))
    return matched >= max(2, 0.3 * len(_filled(rows, position)))


def speaks_of_columns(layout: Layout, rows: Sequence[Row], position: int) -> bool:
    """Whether texts spell out the names beside them, or often have words such as "date"."""
    common = share(cells.has_common_word, rows, position) >= 0.25
    return (common or _spells_out(layout, rows, position)) and not _is_one_persons_form(
        layout, rows
    )


def _lists_tables(layout: Layout, rows: Sequence[Row]) -> bool:
    """Whether a column names tables. Under "File" or "Form", each must have several rows."""
    if (position := layout.position(Content.TABLE)) is None or not is_headed(layout, position):
        return False
    names = _filled(rows, position)
    said = plain(layout.header.cells[position]).startswith(("tab", "tbl"))
    return share(is_name, rows, position) > 0.5 and (said or 2 * len(set(names)) <= len(rows))


def _are_descriptions(layout: Layout, rows: Sequence[Row], position: int) -> bool:
    texts = _filled(rows, position)
    if not texts:
        return True
    if identifies_people(layout.header, rows) or _has_results(layout, rows):
        return False
    if not is_typed(layout, rows):
        names = [
            (layout.cell(row, Content.TABLE), layout.cell(row, Content.COLUMN)) for row in rows
        ]
        listed_once = len(set(names)) >= 0.9 * len(names)
        # A few rows are enough if the texts speak of the columns, as "Date of the visit" does.
        about = not is_headed(layout, position) and speaks_of_columns(layout, rows, position)
        enough = listed_once and (len(set(names)) >= _ENOUGH_NAMES or about)
        if not (enough or all(map(is_understood, layout.header.filled))):
            return False
    values = sum(cells.is_number(text) or cells.is_date_or_identifier(text) for text in texts)
    described = sum(map(cells.is_description, texts))
    return 10 * values < len(texts) and (
        2 * described > len(texts) or _spells_out(layout, rows, position)
    )


def holds_records(layout: Layout, rows: Sequence[Row]) -> bool:
    """Whether something shows that each row is about a person or an event."""
    header, name = layout.header, layout.positions[Content.COLUMN][0]
    if (
        _is_first_record(layout)
        or share(cells.is_number, rows, name) > 0.5
        or _recurs(layout, rows)
    ):
        return True
    says_column = "column" in meanings(header.cells[name])
    typed, results = _hints_at_types(layout, rows), _has_results(layout, rows)
    if says_column and typed and not results and Content.VALUE not in layout.positions:
        return False
    headed = says_column and _count_headed_roles(layout) > 1
    if identifies_people(header, rows) or (not headed and count_personal_headers(header, rows)):
        return True
    # A log has times, or starts with dates.
    dated = any(share(cells.is_date, rows, at) > 0.8 for at in range(name))
    if (dated or _any_column(cells.is_date_time, layout, rows)) and not is_typed(layout, rows):
        return True
    # Results are patient data if an identifier or a date stands beside them.
    owned = _any_column(cells.is_date_or_identifier, layout, rows) or any(
        meanings(cell) == {"other", "id"}
        or (cell.casefold() == "entity" and share(re.compile(r"\d").search, rows, at) > 0.8)
        for at, cell in enumerate(header.cells[:name])
    )
    texts = layout.positions.get(Content.DESCRIPTION, ())
    defined = is_typed(layout, rows) or any(is_headed(layout, at) for at in texts)
    return results and (owned or not defined)


def _has_results(layout: Layout, rows: Sequence[Row]) -> bool:
    """Whether a column holds one value on most rows, as a result or an answer does."""
    return any(
        _RESULT.fullmatch(plain(cell)) and len(_filled(rows, at)) >= 0.5 * len(rows) > 0
        for at, cell in enumerate(layout.header.cells)
    )


def _vague_texts(layout: Layout) -> list[int]:
    return [at for at in layout.positions.get(Content.DESCRIPTION, ()) if _is_vague(layout, at)]


def _is_vague(layout: Layout, position: int) -> bool:
    header = layout.header.cells[position]
    found = meanings(header)
    noted = "note" in found and not found & {"description", "label"}
    return noted or plain(header) in _VAGUE_TEXT or not is_headed(layout, position)


def _quoted(layout: Layout, position: int) -> str:
    header = layout.header.cells[position]
    return f'"{header}"' if is_understood(header) else f"in cell {position + 1}"


def _filled(rows: Sequence[Row], position: int) -> list[str]:
    return [cell for row in rows if (cell := row.at(position)) and cell not in MISSING]


def _any_column(test: Callable[[str], bool], layout: Layout, rows: Sequence[Row]) -> bool:
    """Whether most cells of some column pass `test`. Example values do not count."""
    return any(
        "example" not in meanings(cell) and share(test, rows, at) > 0.8
        for at, cell in enumerate(layout.header.cells)
    )


def _count_headers(pattern: re.Pattern[str], header: Row, rows: Sequence[Row]) -> int:
    # A dictionary may have a column of ticks for each table, one of them headed "Patient".
    return sum(
        bool({row.at(i).casefold() for row in rows} - _TICKS)
        for i, cell in enumerate(header.cells)
        if cell and pattern.fullmatch(plain(cell))
    )


def _is_first_record(layout: Layout) -> bool:
    """Whether the "header" is really a file's first record, or heads a scan's value counts."""
    header = layout.header
    counts = set(filter(None, header.cells[1::2]))
    if counts and counts <= {"Frequency", "Word count"}:
        return True
    return len(layout.positions) < 3 and any(map(cells.is_date_or_identifier, header.filled))


def _recurs(layout: Layout, rows: Sequence[Row]) -> bool:
    """Whether the same names come round again with new values, as they do for each patient."""
    if Content.VALUE not in layout.positions:
        return False
    table, names = "", []
    for row in rows:
        table = layout.cell(row, Content.TABLE) or table
        if layout.cell(row, Content.COLUMN) and layout.cell(row, Content.VALUE):
            names.append((table, layout.cell(row, Content.COLUMN)))
    runs = [name for name, _ in groupby(names)]
    return 3 * len(set(runs)) <= 2 * len(runs) != 0
