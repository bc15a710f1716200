"""The cache of a language model's answers: a small file for each prompt, with only numbers."""

import time
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter

from omopmap.files import write_atomically
from omopmap.matching.language_model.answers import PromptAnswer

_TRIES, _REST_SECONDS = 3, 24 * 3600


@dataclass(frozen=True)
class CachedAnswer:
    """A prompt's answer, or else how often it has failed."""

    answer: PromptAnswer | None = None
    failures: int = 0
    failed_at: float = 0

    @property
    def resting(self) -> bool:
        """Whether it keeps failing, and was last tried less than a day ago."""
        return self.failures >= _TRIES and time.time() < self.failed_at + _REST_SECONDS

    def failed(self) -> "CachedAnswer":
        return CachedAnswer(None, self.failures + 1, time.time())


_JSON = TypeAdapter(CachedAnswer)


def read_cached(file: Path) -> CachedAnswer:
    """What `file` holds. One that is missing or damaged stands for a prompt never sent."""
    try:
        return _JSON.validate_json(file.read_bytes())
    except (OSError, ValueError):
        return CachedAnswer()


def write_cached(file: Path, cached: CachedAnswer) -> None:
    write_atomically({file: _JSON.dump_json(cached)})
