"""The trigger that turns a change in the workspace into an asset event."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any

from airflow.triggers.base import BaseEventTrigger, TriggerEvent

from omopmap_dags.wiring import hiding_secrets

POLL_SECONDS = 2


class WorkspaceTrigger(BaseEventTrigger):
    """Fires when `subject` has new work, and then not again for `rest` seconds."""

    def __init__(self, subject: str, rest: int) -> None:
        super().__init__()
        self.subject = subject
        self.rest = rest

    def serialize(self) -> tuple[str, dict[str, Any]]:
        return f"{__name__}.WorkspaceTrigger", {"subject": self.subject, "rest": self.rest}

    async def run(self) -> AsyncIterator[TriggerEvent]:
        from omopmap.service.watching import Watch
        from omopmap.service.workspaces import open_workspace

        with hiding_secrets(f"the {self.subject} watcher"):
            watch = Watch(await asyncio.to_thread(open_workspace), self.subject)
            while True:
                if await asyncio.to_thread(watch.look):
                    yield TriggerEvent({"changed": self.subject})  # type: ignore[no-untyped-call]
                    await asyncio.sleep(self.rest)
                await asyncio.sleep(POLL_SECONDS)
