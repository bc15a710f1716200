"""The workspace's files, in a folder or an object store."""

import fnmatch
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from omopmap.errors import OmopmapError, StoreError
from omopmap.files import write_atomically

_REACHABLE = (
    "exists, and that its server's address and your credentials are set and right (for S3: "
    "AWS_ENDPOINT_URL, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY)"
)


@dataclass(frozen=True)
class Files:
    """The workspace's files. Paths are relative to `url`, with `/` between their parts."""

    url: str = field(repr=False)

    def write(self, files: Mapping[str, bytes]) -> None:
        """Write files so that no reader sees a part of one."""
        with self.explaining():
            if self._local:
                write_atomically({Path(self._full(path)): data for path, data in files.items()})
            else:
                self._system.pipe({self._full(path): data for path, data in files.items()})

    def read(self, path: str) -> bytes:
        with self.explaining():
            return bytes(self._system.cat_file(self._full(path)))

    def remove(self, path: str) -> None:
        with self.explaining(), suppress(FileNotFoundError):
            self._system.rm_file(self._full(path))

    def remove_folder(self, path: str) -> None:
        """Delete a folder and all that it holds, if it exists."""
        with self.explaining(), suppress(FileNotFoundError):
            self._system.rm(self._full(path), recursive=True)

    def exists(self, path: str) -> bool:
        with self.explaining():
            return bool(self._system.exists(self._full(path)))

    def matching(self, pattern: str) -> list[str]:
        """Return the full paths or URLs of the files that match `pattern`, to show to a person."""
        folder, _, name = pattern.rpartition("/")
        with self.explaining():
            paths = self._system.ls(self._full(folder), detail=False) if self.exists(folder) else []
        names = sorted(path.rpartition("/")[2] for path in paths)
        return [self.locate(f"{folder}/{found}") for found in fnmatch.filter(names, name)]

    def locate(self, path: str) -> str:
        """The full path or URL of a file or folder, to show to a person."""
        full = self._full(path)
        return full if self._local else str(self._system.unstrip_protocol(full))

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """Turn a failure of the folder or the object store into a StoreError with a remedy."""
        try:
            yield
        except OmopmapError:
            raise
        except Exception as error:  # The errors of object stores' drivers share no other base.
            remedy = "has space and can be read and written" if self._local else _REACHABLE
            raise StoreError(
                f"The workspace's files failed: {str(error).rstrip('.')}. "
                f"Check that {self.locate('')} {remedy}, then try again."
            ) from error

    @cached_property
    def _opened(self) -> Any:
        import fsspec

        if "://" not in self.url:
            return fsspec.filesystem("file"), str(Path(self.url).expanduser().absolute())
        try:
            # A remembered listing would hide the files that other processes write later.
            return fsspec.url_to_fs(self.url, use_listings_cache=False)
        except (ImportError, ValueError) as error:
            raise StoreError(
                f"OMOPMAP_FILES_URL cannot be used: {str(error).rstrip('.')}. Give a folder, or a "
                "URL whose fsspec driver is installed. For s3://, install omopmap[s3]."
            ) from error

    @property
    def _system(self) -> Any:
        return self._opened[0]

    @property
    def _local(self) -> bool:
        return "local" in self._system.protocol

    def _full(self, path: str) -> str:
        return f"{self._opened[1]}/{path}"
