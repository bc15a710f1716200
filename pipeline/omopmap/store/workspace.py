"""Opening a workspace."""

from dataclasses import dataclass, field

from omopmap.errors import NoWorkspaceError, OmopmapError
from omopmap.files import file_in_the_way
from omopmap.settings import Settings, load_settings
from omopmap.store.database import Database
from omopmap.store.files import Files


@dataclass(frozen=True)
class Workspace:
    """One installation's settings, database and files. Threads may share it; processes may not."""

    settings: Settings
    database: Database
    files: Files
    is_new: bool = field(default=False, compare=False)
    """Whether opening it made its database file."""


def open_workspace(settings: Settings | None = None, *, create: bool = True) -> Workspace:
    """The workspace of `settings`, or of the environment, with its tables up to date."""
    settings = settings or load_settings()
    if blocking := file_in_the_way(settings.home):
        raise OmopmapError(f"{blocking} is a file, and a workspace is a folder. Give a folder.")
    database = Database(settings.database_url)
    is_new = bool(database.file and not database.file.exists())
    if is_new and not create:
        raise NoWorkspaceError(
            f"There is no workspace in {settings.home}. Start one with `omopmap add NAME FILE`, "
            "or set OMOPMAP_HOME to where yours is."
        )
    database.upgrade()
    return Workspace(settings, database, Files(settings.files_url), is_new)
