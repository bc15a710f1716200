"""The order of indexing. A step that is done is never done again."""

import sqlite3
from collections.abc import Callable
from functools import partial

import duckdb

from omopmap.errors import OmopmapError
from omopmap.files import is_locked, locked
from omopmap.vocabulary.athena.download import AthenaDownload
from omopmap.vocabulary.cache import making, mark_used, remove, remove_unused
from omopmap.vocabulary.indexing.encoding import store_vectors
from omopmap.vocabulary.indexing.extract import extract_download
from omopmap.vocabulary.indexing.tables import write_tables
from omopmap.vocabulary.indexing.word_index import index_words
from omopmap.vocabulary.parts import IndexParts
from omopmap_models.names.encoder import NameEncoder


def make_index(
    download: AthenaDownload,
    parts: IndexParts,
    encoder: NameEncoder,
    announce: Callable[[str], object],
) -> None:
    """Make the parts that are missing. A second process waits here, and then finds them made."""
    steps = [
        ("Reading the vocabulary", parts.extract, partial(extract_download, download)),
        ("Storing its concepts", parts.tables, partial(write_tables, parts.extract)),
        ("Indexing its words", parts.words, partial(index_words, parts.tables)),
    ]
    try:
        if is_locked(parts.folder):
            announce("Waiting for another process that is indexing this vocabulary")
        with locked([parts.folder]):
            mark_used(parts.folder)
            remove_unused(list(parts.folder.parent.iterdir()))
            remove_unused(list(parts.folder.glob("vectors-*")))
            for title, part, make in steps[parts.tables.exists() :]:
                if not part.exists():
                    announce(title)
                    with making(part) as draft:
                        make(draft)
            remove(parts.extract)
            if not parts.vectors.exists():
                announce("Encoding its names")
                store_vectors(parts, encoder)
    except (OSError, sqlite3.Error, duckdb.IOException, duckdb.OutOfMemoryException) as error:
        raise OmopmapError(
            f"The vocabulary's index could not be made in {parts.folder} ({error}). Make room "
            "there, or set OMOPMAP_CACHE to another folder. Indexing goes on where it stopped."
        ) from error
