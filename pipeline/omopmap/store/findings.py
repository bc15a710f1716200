"""What stopped a source at a stage, kept for operators and stewards until the stage passes."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime

from sqlalchemy import delete, insert, select

from omopmap.errors import ArchivedError, OmopmapError, StoreError
from omopmap.schema.source import Source
from omopmap.store.tables import findings
from omopmap.store.workspace import Workspace


@dataclass(frozen=True, slots=True)
class Findings:
    """The messages that stopped one source at one stage."""

    name: str
    """The name of what was being read, which may never have become a source."""
    stage: str
    found_at: datetime
    messages: tuple[str, ...]

    def is_of(self, source: Source) -> bool:
        """Whether they are about that source."""
        return self.name.casefold() == source.name.casefold()


def set_findings(workspace: Workspace, name: str, stage: str, messages: Sequence[str]) -> None:
    """Replace the stage's findings; no messages means that it passed."""
    this = {"key": name.casefold(), "stage": stage}
    with workspace.database.write("findings") as connection:
        connection.execute(delete(findings).filter_by(**this))
        if messages:
            row = {"name": name, "found_at": datetime.now(UTC), "messages": json.dumps(messages)}
            connection.execute(insert(findings), this | row)


@contextmanager
def recording(workspace: Workspace, name: str, stage: str) -> Iterator[None]:
    """Save an OmopmapError from the block as the stage's findings, or clear them on success."""
    try:
        yield
    except (StoreError, ArchivedError):
        raise
    except OmopmapError as error:
        set_findings(workspace, name, stage, str(error).splitlines())
        raise
    set_findings(workspace, name, stage, [])


def list_findings(workspace: Workspace, name: str | None = None) -> list[Findings]:
    """All findings, or those of one name."""
    query = select(findings).order_by(findings.c.key, findings.c.stage)
    with workspace.database.read() as connection:
        return [
            Findings(row.name, row.stage, row.found_at, tuple(json.loads(row.messages)))
            for row in connection.execute(query)
            if name is None or row.key == name.casefold()
        ]
