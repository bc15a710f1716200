"""The files that belong to a workspace, which no command's output may replace."""

import json
import re
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from omopmap.errors import OmopmapError
from omopmap.settings import Settings

_HOME_PARTS = re.compile(r"files|inbox|airflow|training|downloads|(omopmap|mlflow)\.db.*")
_DATABASE_PARTS = re.compile(r"(-wal|-shm|-journal|\.lock)$")
_STORED_CDM = f"cdm/{'[0-9a-f]' * 16}.parquet"


def in_workspace(path: Path, settings: Settings) -> bool:
    """Whether `path` is in a workspace: that of `settings`, or another, known by its content.

    Where a home folder also holds its user's own files, only the workspace's parts count.
    """
    files = Path(settings.files_url.removeprefix("file://")).expanduser()
    if any(path.is_relative_to(folder.resolve()) for folder in (files, settings.inbox)):
        return True
    for folder in path.parents:
        if _holds_files(folder):
            return True
        if (folder / "omopmap.db").is_file() or _holds_files(folder / "files"):
            others = (entry for entry in folder.iterdir() if not _HOME_PARTS.fullmatch(entry.name))
            shared = folder.name != ".omopmap" and any(others)
            if not shared or _HOME_PARTS.fullmatch(path.relative_to(folder).parts[0]):
                return True
    return False


def is_database(path: Path) -> bool:
    """Whether `path` is an SQLite database, wherever it is, or a file that SQLite keeps by one."""
    with suppress(OSError), Path(_DATABASE_PARTS.sub("", str(path))).open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"
    return False


def registered_files(settings: Settings) -> list[str]:
    """List the locations of the sources' dictionaries, without creating or upgrading anything."""
    if settings.database_url.startswith("sqlite") and not _has_database(settings):
        return []
    from sqlalchemy import select

    from omopmap.store.database import Database
    from omopmap.store.tables import sources

    with suppress(OmopmapError):  # A command that needs no workspace works without one.
        database = Database(settings.database_url)
        with database.read() as connection:
            listed = connection.scalars(select(sources.c.locations)).all()
        database.engine.dispose()
        return [location for text in listed for location in json.loads(text)]
    return []


def _has_database(settings: Settings) -> bool:
    """Whether the SQLite file exists. Checked without SQLAlchemy, which is slow to import."""
    return Path(unquote(settings.database_url.partition(":///")[2].partition("?")[0])).exists()


def _holds_files(folder: Path) -> bool:
    """Whether it is a workspace's folder of files, which stores a CDM with its first source."""
    return any(folder.glob(_STORED_CDM))
