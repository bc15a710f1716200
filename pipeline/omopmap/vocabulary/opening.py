"""Opening a vocabulary's index, and making it first if need be."""

import sqlite3
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

from omopmap.errors import OmopmapError
from omopmap.vocabulary.athena.download import AthenaDownload
from omopmap.vocabulary.cache import index_folder, mark_used
from omopmap.vocabulary.concepts import Vocabulary
from omopmap.vocabulary.parts import IndexParts
from omopmap_models.names.encoder import NameEncoder, name_encoder

FIXED_DOMAINS = frozenset(
    {"Gender", "Race", "Ethnicity", "Visit", "Type Concept", "Meas Value Operator"}
)
"""The domains that work with no download. The fixed lists also have yes, no and the like."""
_FIXED = Path(__file__).with_name("fixed")


def open_vocabulary(
    path: Path | None,
    encoder: NameEncoder | None = None,
    announce: Callable[[str], object] = lambda step: None,
) -> Vocabulary:
    """The vocabulary in an Athena download, or the small fixed lists for None.

    The first use of a download indexes it, which takes minutes at Athena's full size. `announce`
    is told of each step. Raises InputError if the download is damaged.
    """
    download, encoder = AthenaDownload(path or _FIXED), encoder or name_encoder()
    parts = IndexParts(index_folder(download), encoder.version)
    if not parts.complete:
        from omopmap.vocabulary.indexing.steps import make_index

        make_index(download, parts, encoder, announce)
    return _opened(parts, encoder)


def indexed_vocabulary(path: Path | None) -> Vocabulary | None:
    """Like `open_vocabulary`, but None for a download that is not yet indexed.

    It takes milliseconds, except for a few seconds when it first sees a large download.
    """
    if path is None:
        return open_vocabulary(None)
    parts = IndexParts(index_folder(AthenaDownload(path)), name_encoder().version)
    return _opened(parts, name_encoder()) if parts.complete else None


def _opened(parts: IndexParts, encoder: NameEncoder) -> Vocabulary:
    mark_used(parts.folder)
    mark_used(parts.vectors)
    try:
        return _shared(parts, encoder)
    except (OSError, ValueError, EOFError, sqlite3.Error) as error:
        raise OmopmapError(
            f"The vocabulary's index at {parts.folder} is damaged ({error}). Delete that folder, "
            "and it is made again."
        ) from error


_shared = lru_cache(maxsize=4)(Vocabulary)
