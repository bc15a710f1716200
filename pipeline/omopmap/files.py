"""Writing files so that a reader sees the old content or the new, never a part."""

import fcntl
import os
import re
import stat
import threading
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

_TEMPORARY = re.compile(r"\.(.+)\.[0-9a-f]{32}")
_PREFIX = "omopmap"


class _Held(threading.local):
    """The folders that this thread has locked."""

    folders: frozenset[Path] = frozenset()


_held = _Held()


def write_atomically(files: Mapping[Path, bytes], like: Mapping[Path, Path] | None = None) -> None:
    """Write all of `files` to disk, then put each in its place, in order.

    A file keeps its permissions, or takes those of the file that `like` gives for it. Temporary
    files that a killed process left in the same folders are removed.
    """
    staged = {path: path.with_name(f".{_PREFIX}.{uuid.uuid4().hex}") for path in files}
    folders, names = {path.parent for path in files}, {_PREFIX, *(path.name for path in files)}
    with locked(folders):
        for path in [path for folder in folders for path in folder.iterdir()]:
            if (found := _TEMPORARY.fullmatch(path.name)) and found[1] in names:
                with suppress(OSError):  # Another user's file may not be removable.
                    path.unlink()
        try:
            for path, content in files.items():
                _stage(staged[path], content, (like or {}).get(path, path))
            for path, temporary in staged.items():
                temporary.replace(path)
        finally:
            for temporary in staged.values():
                temporary.unlink(missing_ok=True)


def can_write(path: Path) -> bool:
    """Whether this user may write to `path`, or make it if it is missing."""
    nearest = next(each for each in (path, *path.absolute().parents) if os.access(each, os.F_OK))
    return os.access(nearest, os.W_OK)


def file_in_the_way(folder: Path) -> Path | None:
    """The file that stands where `folder` or one of its parents should be, if there is one."""
    return next((p for p in (folder, *folder.parents) if p.exists() and not p.is_dir()), None)


@contextmanager
def locked(folders: Iterable[Path]) -> Iterator[None]:
    """Create `folders` and lock out other writers. The locks are freed if the process dies."""
    before = _held.folders
    wanted = {folder.resolve() for folder in folders} - before
    with ExitStack() as stack:
        for folder in sorted(wanted):
            folder.mkdir(parents=True, exist_ok=True)
            descriptor = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            with suppress(OSError):  # Some network file systems have no locks.
                fcntl.flock(descriptor, fcntl.LOCK_EX)
        _held.folders = before | wanted
        try:
            yield
        finally:
            _held.folders = before


def is_locked(folder: Path) -> bool:
    """Whether a writer has locked `folder` at this moment."""
    with suppress(OSError), ExitStack() as stack:
        descriptor = os.open(folder, os.O_RDONLY)
        stack.callback(os.close, descriptor)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def _stage(temporary: Path, content: bytes, like: Path) -> None:
    with temporary.open("xb") as file:
        with suppress(FileNotFoundError, PermissionError):
            old = like.stat()
            os.fchmod(file.fileno(), stat.S_IMODE(old.st_mode))
            os.fchown(file.fileno(), -1, old.st_gid)
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
