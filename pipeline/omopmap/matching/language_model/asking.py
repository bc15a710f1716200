"""Asking a language model about a source, within the limits on requests and time."""

import asyncio
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import httpx
from anyio.from_thread import start_blocking_portal

from omopmap.hashing import digest
from omopmap.matching.cache import cache_folder
from omopmap.matching.language_model.answers import Chances, by_position, read_answer
from omopmap.matching.language_model.cache import CachedAnswer, read_cached, write_cached
from omopmap.matching.language_model.checks import check_prompts, check_score
from omopmap.matching.language_model.client import (
    RequestFailedError,
    ServerBusyError,
    ServerTroubleError,
    ServerUnusableError,
    complete,
    connect,
)
from omopmap.matching.language_model.prompts import Prompt, instructions, prompts
from omopmap.matching.language_model.server import LanguageModel
from omopmap.matching.scores import Scores
from omopmap.progress import progress

_MOST_TROUBLES = 3
"""A run stops asking when the server has stalled or failed this many times in a row."""


class Interview:
    """One run's prompts about a source, and their answers so far. Only `ask` sends anything."""

    def __init__(self, model: LanguageModel, scores: Scores, *, unattended: bool = False) -> None:
        """An `unattended` run sends a prompt that keeps failing only once a day, to save cost."""
        self.model, self._cdm, self._unattended = model, scores.cdm, unattended
        self.prompts, self.checks = list(prompts(scores)), check_prompts(scores.cdm)
        self.problems: set[str] = set()
        self._folder = (
            cache_folder() / "language-model" / digest(model.version, instructions(scores.cdm))
        )
        self._cached = {p.subject: read_cached(self._file(p)) for p in self.prompts + self.checks}
        self._sent, self._troubles, self._stopped = 0, 0, False
        self._deadline = time.monotonic() + model.seconds

    def waiting(self, prompts: Sequence[Prompt]) -> list[Prompt]:
        """The `prompts` with no answer, in sending order: those that have failed least go first."""
        unanswered = (p for p in prompts if not self._cached[p.subject].answer)
        return sorted(unanswered, key=lambda prompt: self._cached[prompt.subject].failures)

    def check_score(self) -> float:
        """Ask the check questions, and return the share that the model gets right."""
        answers = self.ask(self.checks)
        if self.waiting(self.checks):
            self.problems.add("Some check questions have no answer yet, so its weight may rise.")
        return check_score(answers, self._cdm)

    def ask(self, prompts: Sequence[Prompt]) -> Mapping[int, Chances]:
        """Return the chances for each answered column of `prompts`, by its position.

        Those that are waiting are sent, and cached as they come. Failures go to `problems`.
        """
        waiting = self.waiting(prompts)
        due = [p for p in waiting if not (self._unattended and self._cached[p.subject].resting)]
        if len(due) < len(waiting):
            self.problems.add(
                "Requests that keep failing are sent once a day, or by `omopmap run`."
            )
        if due and not self._stopped:
            # Try the cache first, or every run would pay for answers that it cannot keep.
            self._keep(due[0], self._cached[due[0].subject])
            # The loop has its own thread, since a notebook's thread is already running one.
            with start_blocking_portal() as portal:
                portal.call(self._ask_all, due)
        found = ((prompt, self._cached[prompt.subject].answer) for prompt in prompts)
        return by_position((prompt, answer) for prompt, answer in found if answer)

    async def _ask_all(self, due: Sequence[Prompt]) -> None:
        shared, model = iter(progress(due, "Asking the language model")), self.model
        try:
            async with connect(model) as client, asyncio.timeout(self._deadline - time.monotonic()):
                await asyncio.gather(*(self._work(client, shared) for _ in range(model.parallel)))
        except TimeoutError:
            self._stop(f"The run reached its limit of {model.seconds:,} s (OMOPMAP_LLM_SECONDS).")

    async def _work(self, client: httpx.AsyncClient, shared: Iterator[Prompt]) -> None:
        for prompt in shared:
            try:
                await self._ask_one(client, prompt)
            except asyncio.CancelledError:
                # Out of time. Counting a failure lets the other prompts go first next time.
                self._keep(prompt, self._cached[prompt.subject].failed())
                raise
            except ServerUnusableError as error:
                self._stop(str(error))
            except RequestFailedError as error:
                self.problems.add(str(error))
                self._keep(prompt, self._cached[prompt.subject].failed())
                self._troubles = self._troubles + 1 if isinstance(error, ServerTroubleError) else 0
                self._stopped |= self._troubles >= _MOST_TROUBLES

    async def _ask_one(self, client: httpx.AsyncClient, prompt: Prompt, retry: bool = True) -> None:
        model = self.model
        if self._stopped:
            return
        if self._sent >= model.requests:
            self._stop(
                f"The run reached its request limit, {model.requests:,} (OMOPMAP_LLM_REQUESTS)."
            )
            return
        self._sent += 1
        try:
            reply = await complete(client, model, model.request(prompt, self._cdm))
        except ServerBusyError as error:
            if not retry or self._sent >= model.requests:
                raise
            await asyncio.sleep(error.wait)
            await self._ask_one(client, prompt, retry=False)
            return
        if not (answer := read_answer(reply, prompt, self._cdm)):
            raise RequestFailedError("A reply did not give CDM fields for the columns asked about.")
        self._keep(prompt, CachedAnswer(answer))
        self._troubles = 0

    def _stop(self, problem: str) -> None:
        self._stopped = True
        self.problems.add(problem)

    def _keep(self, prompt: Prompt, cached: CachedAnswer) -> None:
        self._cached[prompt.subject] = cached
        try:
            write_cached(self._file(prompt), cached)
        except OSError:
            self._stop(
                "Answers cannot be cached: set OMOPMAP_CACHE to a writable folder with room."
            )

    def _file(self, prompt: Prompt) -> Path:
        return self._folder / f"{prompt.subject}.json"
