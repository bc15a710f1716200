"""The hashes of the files that omopmap wrote, kept beside them to detect later edits.

They are hashes of content, so they stay valid if the folder is copied, cloned or unzipped.
"""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import PurePosixPath
from typing import Self

RECORD = ".omopmap-written.json"


@dataclass(frozen=True)
class Written:
    hashes: Mapping[str, Sequence[str]]
    """For each path in the folder: the SHA-256 of its content, then of any being replaced."""

    @classmethod
    def parse(cls, record: bytes | None) -> Self:
        """Parse a record. A missing or damaged one is read as empty."""
        try:
            return cls({name: tuple(own) for name, own in json.loads(record or b"{}").items()})
        except (ValueError, TypeError, AttributeError):
            return cls({})

    def unchanged(self, name: str, content: bytes) -> bool:
        """Whether omopmap wrote `content` under that name."""
        return _sha256(content) in self.hashes.get(name, ())

    def newest(self, name: str, content: bytes) -> bool:
        """Whether `content` is what omopmap wrote last under that name."""
        return _sha256(content) in self.hashes.get(name, ())[:1]

    def updated(self, new: Mapping[str, bytes], old: Mapping[str, bytes] | None = None) -> bytes:
        """Return the record with the hashes of `new` added.

        Pass `old` while the files are being replaced. Its hashes then stay valid too, since a crash
        may leave some old files in place.
        """
        hashes = dict(self.hashes)
        for name, content in new.items():
            before = [old[name]] if old and name in old else []
            hashes[name] = list(dict.fromkeys(map(_sha256, [content, *before])))
        return (json.dumps(hashes, indent=1, sort_keys=True) + "\n").encode()


def copy_name(name: str) -> str:
    """The name under which an edited file is kept: its own, with the time added."""
    path = PurePosixPath(name)
    return str(path.with_stem(f"{path.stem}-{datetime.now():%Y%m%d-%H%M%S-%f}"))


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
