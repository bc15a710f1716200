"""The workspace's files that people open, and so may edit: a draft's and a release's.

They are copies of what the database holds. An edit never stops them from being written again,
and is never lost: the edited file is first kept under another name.
"""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from omopmap.store.files import Files
from omopmap.written import RECORD, Written, copy_name

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class EditableFolder:
    files: Files
    path: str

    @property
    def written(self) -> Written:
        return Written.parse(self.read([RECORD]).get(RECORD))

    def read(self, names: Iterable[str]) -> dict[str, bytes]:
        """Read those of the named files that exist, by name."""
        paths = {name: f"{self.path}/{name}" for name in names}
        return {name: self.files.read(p) for name, p in paths.items() if self.files.exists(p)}

    def write(self, new: Mapping[str, bytes], *, keep_all: bool = False) -> None:
        """Replace files, first copying aside edited ones, or with `keep_all` any that differ."""
        old, written = self.read(new), self.written
        changed = {name: content for name, content in new.items() if old.get(name) != content}
        copies = {
            name: copy_name(name)
            for name in changed
            if name in old and (keep_all or not written.unchanged(name, old[name]))
        }
        # An object store writes in any order, so what must come first gets a call of its own.
        self._put({copy: old[name] for name, copy in copies.items()})
        self._put({RECORD: written.updated(new, old)})
        self._put(changed)
        self._put({RECORD: written.updated(new)})
        for name, copy in copies.items():
            if keep_all or name in written.hashes:
                where = self.files.locate(f"{self.path}/{name}")
                message = "%s had been changed, so it was written again. The change is kept in %s."
                _log.warning(message, where, copy)

    def _put(self, files: Mapping[str, bytes]) -> None:
        if files:
            self.files.write({f"{self.path}/{name}": data for name, data in files.items()})
