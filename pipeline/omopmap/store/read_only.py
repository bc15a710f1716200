"""Reading a workspace that cannot be written, such as an archive or another user's.

Reading may need to write: SQLite makes files beside its database, an older workspace is upgraded,
and a draft is brought up to date. So it is done on a temporary copy, which is then thrown away.
"""

import shutil
import sqlite3
import weakref
from collections.abc import Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import mkdtemp
from urllib.parse import quote

from omopmap.errors import StoreError
from omopmap.files import can_write
from omopmap.settings import Settings, load_settings
from omopmap.store.database import Database
from omopmap.store.files import Files
from omopmap.store.workspace import Workspace, open_workspace


def read_workspace(settings: Settings | None = None) -> Workspace:
    """Open a workspace for a command that records nothing of the user's. It may be read-only."""
    settings = settings or load_settings()
    file = Database(settings.database_url).file
    if not file or not is_read_only(settings):
        return open_workspace(settings, create=False)
    folder = Path(mkdtemp(prefix="omopmap-"))
    database = Database(f"sqlite:///{quote(str(folder / file.name))}")
    weakref.finalize(database, shutil.rmtree, folder, ignore_errors=True)
    try:
        _copy_database(file, folder / file.name)
    except (OSError, sqlite3.Error) as error:
        raise StoreError(
            f"{file} is read-only, and could not be copied to {folder.parent} ({error}). Check "
            "that you may read it, or set TMPDIR to a folder that has room."
        ) from error
    database.upgrade()
    return Workspace(settings, database, _UnsavedFiles(settings.files_url))


def is_read_only(settings: Settings) -> bool:
    """Whether the workspace has an SQLite database, and it or the files cannot be written."""
    file = Database(settings.database_url).file
    if not file or not file.is_file():
        return False
    files = Path(settings.files_url.removeprefix("file://")).expanduser()
    return not all(can_write(part) for part in (file, file.parent, files) if part.exists())


@dataclass(frozen=True)
class _UnsavedFiles(Files):
    """The workspace's files, with what is written to them kept only in memory."""

    written: dict[str, bytes] = field(default_factory=dict, repr=False, compare=False)

    def write(self, files: Mapping[str, bytes]) -> None:
        self.written.update(files)

    def read(self, path: str) -> bytes:
        return self.written[path] if path in self.written else super().read(path)

    def remove(self, path: str) -> None:
        self.written.pop(path, None)

    def exists(self, path: str) -> bool:
        return path in self.written or super().exists(path)


def _copy_database(file: Path, copy: Path) -> None:
    """Copy an SQLite database with its newest transactions, which are in its -wal file."""
    if Path(f"{file}-shm").exists():  # Someone may be writing, so let SQLite take its locks.
        with (
            closing(sqlite3.connect(f"{file.absolute().as_uri()}?mode=ro", uri=True)) as original,
            closing(sqlite3.connect(copy)) as copied,
        ):
            original.backup(copied)
    else:
        shutil.copyfile(file, copy)
        with suppress(FileNotFoundError):
            shutil.copyfile(f"{file}-wal", f"{copy}-wal")
