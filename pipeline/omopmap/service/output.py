"""Writing a command's output without overwriting anyone's work.

A file is replaced only if omopmap wrote it and its content is unchanged, or by force. An input, a
database or anything inside a workspace is never replaced.
"""

import os
import stat
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from omopmap.errors import OmopmapError
from omopmap.files import file_in_the_way, locked, write_atomically
from omopmap.settings import load_settings
from omopmap.store.protected import in_workspace, is_database, registered_files
from omopmap.written import RECORD, Written, copy_name

_ELSEWHERE = "Choose another --out."


@dataclass(frozen=True)
class Output:
    """A folder that a command writes to. Files are named by their path within it."""

    folder: Path
    inputs: Collection[Path | str] = ()
    """The files and folders that the command reads."""
    force: bool = False
    hint: str = ""
    """A further remedy to offer with a refusal."""

    @property
    def written(self) -> Written:
        record = self.folder / RECORD
        return Written.parse(record.read_bytes() if record.is_file() else None)

    def check(self, *names: str) -> None:
        """Refuse now, before long work, what `write` would refuse afterwards."""
        self.check_places(names)
        self._refuse(self._read(names), {}, ())

    def write(
        self, files: Mapping[str, bytes], *, keep: Collection[str] = (), remove: Iterable[str] = ()
    ) -> list[Path]:
        """Write all of `files` and delete those in `remove`, or raise and change nothing.

        A file in `keep` is copied aside before it is replaced, and so needs no force. Returns the
        paths of the copies.
        """
        names = [*files, *remove]
        self.check_places(names)
        with locked([self.folder]):
            old = self._read(names)
            self._refuse(old, files, keep)
            changed = {name: new for name, new in files.items() if old.get(name) != new}
            kept = {self.folder / copy_name(n): n for n in keep if n in old and n in changed}
            write_atomically(
                {copy: old[name] for copy, name in kept.items()}
                | {self.folder / RECORD: self.written.updated(files, old)}
                | {self._real(name): new for name, new in changed.items()},
                like={copy: self._real(name) for copy, name in kept.items()},
            )
            write_atomically({self.folder / RECORD: self.written.updated(files)})
            for name in old.keys() - files.keys():
                (self.folder / name).unlink()
        return list(kept)

    def check_places(self, names: Collection[str]) -> None:
        """Raise OmopmapError for paths that even `force` may not write to, such as an input."""
        settings = load_settings()
        replacing = any(self._real(name).exists() for name in names)
        registered = registered_files(settings) if replacing else []
        for name in names:
            path, real = self.folder / name, self._real(name)
            if real.is_dir():
                raise OmopmapError(f"{path} is a folder. Give the name of the file to write.")
            if path.exists() and not path.is_file():  # A pipe may have no real path.
                raise OmopmapError(f"{path} is not an ordinary file. {_ELSEWHERE}")
            if blocking := file_in_the_way(path.parent):
                raise OmopmapError(f"{blocking} is not a folder. {_ELSEWHERE}")
            if in_workspace(real, settings):
                raise OmopmapError(f"{path} is inside a workspace. {_ELSEWHERE}")
            if is_database(real):
                raise OmopmapError(f"{path} is part of a database. {_ELSEWHERE}")
            if _is_among(real, self.inputs):
                raise OmopmapError(f"{path} is one of the inputs. {_ELSEWHERE}")
            if _is_among(real, registered):
                raise OmopmapError(f"{path} is the dictionary of a source. {_ELSEWHERE}")

    def _refuse(
        self, old: Mapping[str, bytes], new: Mapping[str, bytes], keep: Collection[str]
    ) -> None:
        """Refuse, unless forced, to replace a file that is edited, unknown or read-only."""
        written, problems = self.written, []
        for name, content in old.items():
            path = self.folder / name
            if self.force or new.get(name) == content:
                continue
            if name not in keep and not written.unchanged(name, content):
                edited = "has been edited since omopmap wrote it"
                unknown = "is already there, and omopmap has no record of writing it"
                problems.append(f"{path} {edited if name in written.hashes else unknown}.")
            elif not path.stat().st_mode & stat.S_IWUSR:
                problems.append(f"{path} is read-only.")
        if problems:
            remedy = "Nothing was written. Choose another --out, or give --force to replace."
            raise OmopmapError("\n".join([*problems, f"{remedy} {self.hint}".strip()]))

    def _read(self, names: Iterable[str]) -> dict[str, bytes]:
        return {name: path.read_bytes() for name in names if (path := self._real(name)).exists()}

    def _real(self, name: str) -> Path:
        """Return a file's path with links resolved, since writing goes through a link."""
        return Path(os.path.realpath(self.folder / name))


def _is_among(path: Path, inputs: Iterable[Path | str]) -> bool:
    """Whether `path` is an existing file that is one of `inputs`, or in one, under any name."""
    for given in inputs if path.exists() else ():
        with suppress(OSError, ValueError):  # A URL or a CDM version is not a file.
            if any(place.samefile(given) for place in (path, *path.resolve().parents)):
                return True
    return False
