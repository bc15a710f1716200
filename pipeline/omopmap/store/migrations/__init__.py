"""Alembic's migrations. Opening a workspace applies those that it lacks, in one transaction."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import Connection

from omopmap.errors import OmopmapError


def migrate(connection: Connection) -> None:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    try:
        command.upgrade(config, "head")
    except CommandError as error:
        raise OmopmapError(
            f"A later omopmap made this workspace ({error}). Upgrade omopmap to open it."
        ) from error
