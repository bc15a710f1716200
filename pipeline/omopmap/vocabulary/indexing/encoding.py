"""Encoding the names whose vectors are stored. A kill loses only the block in hand."""

import io

import numpy as np

from omopmap.progress import progress
from omopmap.vocabulary.cache import mark_used
from omopmap.vocabulary.kinds import NameKinds
from omopmap.vocabulary.parts import IndexParts, IndexTables
from omopmap.vocabulary.vectors import STORED
from omopmap_models.names.encoder import WIDTH, NameEncoder

_AT_ONCE = 4096


def store_vectors(parts: IndexParts, encoder: NameEncoder) -> None:
    """Append blocks of vectors to a draft of the folder, from where an earlier run stopped."""
    tables = IndexTables(parts.tables)
    count = NameKinds(parts.tables, tables).stored
    (draft := parts.vectors.with_suffix(".making")).mkdir(exist_ok=True)
    mark_used(draft)
    header = io.BytesIO()
    layout = {"descr": "<f4", "fortran_order": False, "shape": (count, WIDTH)}
    np.lib.format.write_array_header_1_0(header, layout)
    with (draft / STORED).open("ab") as file:
        if file.tell() < header.tell():
            file.truncate(0)
            file.write(header.getvalue())
            file.flush()
        done = ((draft / STORED).stat().st_size - header.tell()) // (4 * WIDTH)
        file.truncate(header.tell() + done * 4 * WIDTH)
        query = "SELECT text FROM names WHERE row >= ? AND row < ? ORDER BY row"
        for start in progress(range(done, count, _AT_ONCE), "Encoding names"):
            rows = tables.rows(query, start, min(start + _AT_ONCE, count))
            file.write(encoder.encode([text for (text,) in rows]).astype("<f4").tobytes())
    draft.rename(parts.vectors)
