"""An Athena download: a folder of tables, or its zip."""

import zipfile
import zlib
from pathlib import Path, PurePath

from omopmap.errors import Fault, InputError
from omopmap.hashing import digest

_SUFFIXES = ".csv", ".tsv", ".txt", ""
"""In order of preference. Excel names a tab-separated file .txt."""
_WANTED = "Give a download from athena.ohdsi.org, as a folder or its zip."


class AthenaDownload:
    """The files of one download. Only CONCEPT.csv is required."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._members: dict[PurePath, zipfile.ZipInfo] = {}
        if zipfile.is_zipfile(path):
            self._members = _members(path)
        listed = list(self._members) or _listing(path)
        home = self._home([name for name in listed if name.suffix.lower() in _SUFFIXES])
        self.names = {
            name.stem.lower(): name
            for suffix in reversed(_SUFFIXES)
            for name in listed
            if name.parent == home and name.suffix.lower() == suffix
        }
        """Each table's file, as a path on disk or in the zip."""

    def _home(self, files: list[PurePath]) -> PurePath:
        """The outermost folder that has the concepts."""
        homes = {file.parent for file in files if file.stem.lower() == "concept"}
        if not homes:
            raise InputError([Fault(str(self.path), "It has no CONCEPT.csv.", _WANTED)])
        depth = min(len(home.parts) for home in homes)
        first, *others = sorted(home for home in homes if len(home.parts) == depth)
        if others:
            problem = f"It holds several vocabularies, such as {first} and {others[0]}."
            raise InputError([Fault(str(self.path), problem, "Give the folder of one.")])
        return first

    def location(self, table: str) -> Path | zipfile.Path:
        """The file of a table that is in `names`."""
        member = self._members.get(self.names[table])
        return zipfile.Path(self.path, member.filename) if member else Path(self.names[table])

    def size(self, table: str) -> int:
        """How many bytes a table's file has, unpacked. A table with no file has none."""
        if table not in self.names:
            return 0
        member = self._members.get(self.names[table])
        return member.file_size if member else Path(self.names[table]).stat().st_size

    def checksum(self, tables: list[str]) -> str:
        """A hash of these tables' bytes, which is the same for a zip and for its folder."""
        sums = []
        for table in sorted(self.names.keys() & tables):
            member = self._members.get(self.names[table])
            crc = member.CRC if member else _crc(Path(self.names[table]))
            sums.append((table, self.size(table), crc))
        return digest(sums)

    def stamp(self, tables: list[str]) -> str:
        """A hash of these tables' sizes and times on disk, which any change to them alters."""
        files = [Path(self.names[table]) for table in sorted(self.names.keys() & tables)]
        stats = [file.stat() for file in ([self.path] if self._members else files)]
        return digest([(s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in stats])


def _members(path: Path) -> dict[PurePath, zipfile.ZipInfo]:
    try:
        with zipfile.ZipFile(path) as archive:
            return {PurePath(m.filename): m for m in archive.infolist() if not m.is_dir()}
    except zipfile.BadZipFile:
        return {}


def _listing(path: Path) -> list[PurePath]:
    """The files in a folder and two levels below it. CONCEPT.csv stands for its folder."""
    if not path.exists():
        raise InputError([Fault(str(path), "There is no such folder.", _WANTED)])
    if path.is_file() and path.suffix.lower() == ".zip":
        raise InputError([Fault(str(path), "It is damaged or cut short.", "Download it again.")])
    folder = path.parent if path.is_file() and path.stem.lower() == "concept" else path
    files: list[PurePath] = []
    for pattern in ("*", "*/*", "*/*/*"):
        if not any(file.stem.lower() == "concept" for file in files):
            files += [file for file in folder.glob(pattern) if file.is_file()]
    return files


def _crc(path: Path) -> int:
    crc = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            crc = zlib.crc32(block, crc)
    return crc
