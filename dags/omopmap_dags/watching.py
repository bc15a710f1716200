"""The trigger that turns a change in the workspace into an asset event."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any

from airflow.triggers.base import BaseEventTrigger, TriggerEvent


class WorkspaceTrigger(BaseEventTrigger):
    """Fires when new work waits on `subject` and has stayed the same between two looks."""

    def __init__(self, subject: str, seconds: float = 2) -> None:
        super().__init__()
        self.subject = subject
        self.seconds = seconds

    def serialize(self) -> tuple[str, dict[str, Any]]:
        return f"{__name__}.WorkspaceTrigger", {"subject": self.subject, "seconds": self.seconds}

    async def run(self) -> AsyncIterator[TriggerEvent]:
        from omopmap.service.changes import WATCHED
        from omopmap.store.workspace import open_workspace

        workspace = await asyncio.to_thread(open_workspace)
        before: object = None
        announced: object = None
        while True:
            waiting = await asyncio.to_thread(WATCHED[self.subject], workspace)
            if waiting == before and waiting != announced:
                announced = waiting
                if waiting:
                    yield TriggerEvent({"changed": self.subject})
            before = waiting
            await asyncio.sleep(self.seconds)
