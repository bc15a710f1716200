"""Reading a source's dictionary, and noting where it came from."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import URL, make_url

from omopmap.errors import InputError
from omopmap.readers.dictionary import Provenance, read_dictionary
from omopmap.readers.document import Document, Location, Upload
from omopmap.schema.dictionary import Dictionary
from omopmap.schema.hints import NO_HINTS, Hints, SheetReading
from omopmap.schema.source import Source
from omopmap.store.sources import load_version
from omopmap.store.workspace import Workspace

_HARMLESS = ("schema", "driver", "host", "port", "sslmode", "service_name", "warehouse", "role")
"""The options of a database URL that are kept. Any other may hold a secret."""


@dataclass(frozen=True, slots=True)
class Read:
    """A dictionary, with the locations and the hash of the files that it was read from."""

    dictionary: Dictionary
    locations: tuple[str, ...]
    files_hash: str
    hints: Hints
    notes: tuple[str, ...] = ()
    """What the readers passed over. Like `origins` and `sheets`, it is shown, not kept."""
    origins: tuple[Provenance, ...] = ()
    sheets: tuple[SheetReading, ...] = ()


def read_source(
    inputs: Sequence[Location], locations: Sequence[str] | None = None, hints: Hints = NO_HINTS
) -> Read:
    """Read files, uploads or database URLs. `locations` is what to remember in their place."""
    reading = read_dictionary(inputs, hints)
    places = tuple(map(_location, inputs) if locations is None else locations)
    digest = _hash(origin.sha256 for origin in reading.origins)
    return Read(
        reading.dictionary, places, digest, hints, reading.notes, reading.origins, reading.sheets
    )


def read_stored(workspace: Workspace, source: Source) -> Read:
    """The newest dictionary of a source, as the workspace holds it."""
    dictionary = load_version(workspace, source, source.version).dictionary
    return Read(dictionary, source.locations, source.files_hash, source.hints)


def hash_files(files: Iterable[Path | str]) -> str | None:
    """The `files_hash` that reading these files would give, or None if one cannot be read."""
    try:
        return _hash(Document(file).sha256 for file in files)
    except InputError:
        return None


def _location(given: Location) -> str:
    if isinstance(given, Upload):
        return f"upload:{given.name}"
    if not Document(given).url:
        return str(Path(given).absolute())
    url = make_url(str(given))
    query = {option: value for option, value in url.query.items() if option in _HARMLESS}
    parts = url.host, url.port, url.database, query
    return URL.create(url.drivername, url.username, None, *parts).render_as_string()


def _hash(digests: Iterable[str]) -> str:
    return hashlib.sha256(" ".join(digests).encode()).hexdigest()
