"""What the network reads of a column, a table or a field."""

from collections.abc import Iterator

from omopmap.matching.lexicon import Lexicon
from omopmap.schema.cdm import Cdm
from omopmap.schema.datatypes import classify
from omopmap.schema.dictionary import Column, Table
from omopmap_models.smat.tokens import Text

WINDOW = 48
"""The most columns that are read together; a wider table is read in parts."""


def _description(column: Column, lexicon: Lexicon) -> str:
    """The column's declared keys, description and datatype, as one text."""
    parts = (
        "Primary key." * column.primary_key,
        column.references and f"Foreign key to {lexicon.spell_out(column.references)}.",
        column.description,
        classify(column.type),
    )
    return " ".join(filter(None, parts))


def table_texts(table: Table, lexicon: Lexicon) -> list[Text]:
    """The table's own text, then each of its columns'."""
    name = lexicon.spell_out(table.name)
    return [Text(f"table {name}", table.description)] + [
        Text(f"{lexicon.spell_out(c.name)} ({name})", _description(c, lexicon))
        for c in table.columns
    ]


def windows(count: int) -> Iterator[range]:
    """Split `count` columns into the fewest runs of at most `WINDOW`, of nearly equal length."""
    parts = -(-count // WINDOW)
    return (range(count * p // parts, count * (p + 1) // parts) for p in range(parts))


def cdm_texts(cdm: Cdm) -> list[Text]:
    """Each field's text, then each table's."""
    texts = [Text(f"{f.name} ({f.table})", f.description) for f in cdm.fields]
    texts += [Text(f"table {table.name}", table.description) for table in cdm.tables]
    return [text._replace(name=text.name.replace("_", " ")) for text in texts]
