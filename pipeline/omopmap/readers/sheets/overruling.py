"""Checking that the user's hints do not let patient rows in.

Hints overrule a guess about the layout. They do not overrule what the sheet shows when it is read
without them: records, sample rows, or a column of patients' values.
"""

from collections.abc import Sequence

from omopmap.readers.sheets import cells
from omopmap.readers.sheets.extracts import (
    NO_DICTIONARY,
    Doubt,
    find_doubt,
    holds_records,
    is_headed,
    is_typed,
    unproven_texts,
)
from omopmap.readers.sheets.grid import MISSING, Row, Sheet
from omopmap.readers.sheets.header_words import is_understood, plain
from omopmap.readers.sheets.hinting import column_letter
from omopmap.readers.sheets.layout import Content, Layout, find_layout, is_type, share
from omopmap.readers.sheets.samples import first_sample_row, without_samples
from omopmap.readers.sheets.sections import first_rows, sections
from omopmap.schema.hints import IGNORE


def doubt_hints(sheet: Sheet, layout: Layout) -> Doubt | None:
    """Return why a sheet may hold patient data if it is read in the `layout` that hints gave."""
    rows, guessed = first_rows(sheet, layout), find_layout(sheet)
    suspect = [at for at in layout.roles if not _bears_out(layout, rows, at)]
    if guessed and guessed != layout and Content.COLUMN in guessed.positions:
        own = first_rows(sheet, guessed)
        doubt = find_doubt(guessed, own)
        if doubt and not is_typed(layout, rows) and _hides_records(layout, guessed, own):
            return NO_DICTIONARY
        if not doubt and (row := _sample_row(sheet, guessed)):
            return Doubt(f"From row {row} on it looks like sample data.", "Delete the sample rows.")
        texts = guessed.positions.get(Content.DESCRIPTION, []) if doubt else []
        examples = guessed.roles.keys() - without_samples(guessed, own).roles.keys()
        renamed = {at for at, role in layout.named.items() if role not in (IGNORE, "description")}
        doubted = renamed & {*texts, *unproven_texts(guessed, own), *examples}
        suspect += [at for at in sorted(doubted) if share(cells.is_data_type, rows, at) <= 0.5]
    if not suspect:
        return None
    return Doubt(
        f"The cells of column {column_letter(suspect[0])} could be patient data.",
        f'If they are not, change its header to "{layout.named[suspect[0]]}" in the file.',
    )


def _hides_records(layout: Layout, guessed: Layout, rows: Sequence[Row]) -> bool:
    """Whether a doubted sheet holds records, or the hints only step around its header."""
    if share(cells.is_number, rows, guessed.positions[Content.COLUMN][0]) > 0.5:
        return False  # The guess took the rows' numbers for names, and so shows nothing.
    moved = layout.header != guessed.header and not any(map(is_understood, layout.header.filled))
    return moved or holds_records(guessed, rows)


def _sample_row(sheet: Sheet, layout: Layout) -> int | None:
    return first_sample_row(list(sections(layout, [], list(sheet.below(layout.header)))))


def _bears_out(layout: Layout, rows: Sequence[Row], at: int) -> bool:
    """Whether a column's cells fit the role that the user gave it.

    Names, descriptions and values are left to their own checks.
    """
    role = layout.roles[at]
    texts = [row.at(at) for row in rows if row.at(at) not in ("", *MISSING)]
    if is_headed(layout, at) or role in (Content.COLUMN, Content.DESCRIPTION, Content.VALUE):
        return True
    if any(map(cells.is_date_or_identifier, texts)):
        return False
    if 2 * len(set(map(plain, texts))) <= len(texts) or all(len(text) == 1 for text in texts):
        return True
    if role == Content.TYPE:
        return share(lambda cell: cells.is_data_type(cell) or is_type(cell), rows, at) > 0.5
    # A table may be named on its first row only, and few columns are keys.
    return 2 * len(texts) <= len(rows) or share(cells.is_column_name, rows, at) > 0.8
