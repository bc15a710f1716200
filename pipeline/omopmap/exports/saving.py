"""The files that an export becomes at a path."""

import gzip
import io
import zipfile
from pathlib import Path

from omopmap.errors import OmopmapError


def export_files(format: str, content: bytes, path: Path) -> tuple[Path, dict[str, bytes]]:
    """Return the folder to write an export to, and its files by their paths within that folder.

    Usually that is one file at `path`. It is gzipped for `.json.gz`, and a dbt project is unpacked
    unless `path` ends in `.zip`.
    """
    if format == "dbt" and path.suffix.lower() != ".zip":
        archive = zipfile.ZipFile(io.BytesIO(content))
        return path, {name: archive.read(name) for name in archive.namelist()}
    if path.is_dir():
        raise OmopmapError(f"{path} is a folder. Give the name of the file to write.")
    if format == "riah" and path.name.endswith(".json.gz"):
        content = gzip.compress(content, mtime=0)
    elif format == "riah" and path.suffix != ".json":
        raise OmopmapError(
            f"Rabbit-in-a-Hat would not open {path}. Give a name that ends in .json or .json.gz."
        )
    return path.parent, {path.name: content}
