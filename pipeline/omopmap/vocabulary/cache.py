"""Where indexes are kept: a folder for each download's content, in the user's cache."""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from omopmap.files import write_atomically
from omopmap.hashing import digest
from omopmap.matching.cache import cache_folder
from omopmap.vocabulary.athena.download import AthenaDownload

_FORMAT = 1
"""Raise it when an index's files change, and each is made again."""
_TABLES = ["concept", "concept_cpt4", "concept_relationship", "concept_synonym", "vocabulary"]
_QUICK_TO_HASH = 20_000_000
_DAY = 86_400
_KEPT_DAYS = 90
_KEPT_BYTES = 8_000_000_000


def index_folder(download: AthenaDownload) -> Path:
    """The folder for a download's index. A large download is hashed once, and not again."""
    root = cache_folder() / "vocabularies"
    if sum(map(download.size, _TABLES)) < _QUICK_TO_HASH:
        return root / digest(_FORMAT, download.checksum(_TABLES))
    remembered = root / "checksums" / download.stamp(_TABLES)
    try:
        checksum = remembered.read_text()
    except OSError:
        checksum = download.checksum(_TABLES)
        with suppress(OSError):
            write_atomically({remembered: checksum.encode()})
    return root / digest(_FORMAT, checksum)


def mark_used(folder: Path) -> None:
    """Record that an index is in use, so that `remove_unused` leaves it."""
    with suppress(OSError):  # The cache may be another user's, or read-only.
        os.utime(folder)


def remove_unused(folders: list[Path]) -> None:
    """Remove folders unused for 90 days, then the least recently used until 8 GB remain.

    One that was used in the last day always stays.
    """
    total = 0
    for idle, folder in sorted((_idle_days(folder), folder) for folder in folders):
        with suppress(OSError):  # Another process may be removing it too.
            total += sum(file.stat().st_size for file in folder.rglob("*"))
            if idle > _KEPT_DAYS or (idle > 1 and total > _KEPT_BYTES):
                remove(folder)


def _idle_days(folder: Path) -> float:
    with suppress(OSError):
        return (time.time() - folder.stat().st_mtime) / _DAY
    return 0


def remove(folder: Path) -> None:
    """Remove a folder. It is renamed first, so that a kill never leaves a part of it in place."""
    doomed = folder.with_suffix(".removed")
    shutil.rmtree(doomed, ignore_errors=True)
    with suppress(FileNotFoundError):
        folder.rename(doomed)
    shutil.rmtree(doomed, ignore_errors=True)


@contextmanager
def making(folder: Path) -> Iterator[Path]:
    """Give an empty folder, which becomes `folder` if the block ends without an error."""
    draft = folder.with_suffix(".making")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir()
    try:
        yield draft
        draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
