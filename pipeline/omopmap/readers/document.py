"""One input, as a name that is safe to show, as bytes and as text."""

import gzip
import hashlib
import io
import re
import zlib
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar, cast

from omopmap.errors import Fault, InputError
from omopmap.readers import limits

T = TypeVar("T")
# One slash is enough, because `Path` drops the second.
_URL = re.compile(r"(?P<scheme>[A-Za-z][\w+]+):/")
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1250", "cp1251", "cp932", "euc-jp", "cp949", "gb18030"),
)


class Document:
    """A file, or a database's URL. Nothing is read until it is asked for."""

    def __init__(self, location: Path | str) -> None:
        url = _URL.match(str(location))
        self.url = str(location) if url else ""
        """Empty for a file. It may hold a password, so it is never shown."""
        self.name = f"the {url['scheme']} database" if url else str(location)
        self._parsed: dict[object, Any] = {}

    def once(self, parse: Callable[["Document"], T]) -> T:
        """`parse(self)`, kept for the next reader that asks."""
        if parse not in self._parsed:
            self._parsed[parse] = parse(self)
        return cast(T, self._parsed[parse])

    @property
    def suffix(self) -> str:
        return Path(self.name.lower().removesuffix(".gz")).suffix

    @property
    def stem(self) -> str:
        return Path(self.name.removesuffix(".gz")).stem

    @cached_property
    def sha256(self) -> str:
        """Of the file as it is on disk; empty for a database."""
        return "" if self.url else hashlib.sha256(self._stored).hexdigest()

    @cached_property
    def content(self) -> bytes:
        """The file's bytes, unpacked where it is gzipped."""
        if not self._stored.startswith(b"\x1f\x8b"):
            return self._stored
        try:
            content = gzip.GzipFile(fileobj=io.BytesIO(self._stored)).read(limits.FILE_BYTES + 1)
        except (OSError, EOFError, zlib.error):
            raise self.damaged("gzip file") from None
        if len(content) > limits.FILE_BYTES:
            raise self.too_large(f"unpacks to more than {limits.FILE_BYTES // limits.MEGABYTE} MB")
        return content

    @cached_property
    def text(self) -> str:
        """The content as text, with `\\n` for every line ending."""
        import chardet

        encoding = chardet.detect(
            self.content,
            max_bytes=len(self.content),
            include_encodings=_ENCODINGS,
            compat_names=False,
            no_match_encoding=None,
        )["encoding"]
        if encoding is None:
            raise self.error(
                "This is neither text in a known encoding nor a workbook.",
                "Save it as CSV UTF-8 or as an Excel workbook.",
            )
        try:
            return io.TextIOWrapper(io.BytesIO(self.content), encoding).read().lstrip("\ufeff")
        except UnicodeError:
            raise self.damaged("text file") from None

    @property
    def is_workbook(self) -> bool:
        return self.content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))

    @cached_property
    def _stored(self) -> bytes:
        if self.url:
            raise self.error("A file is needed here.", "Give a file's path instead of a URL.")
        try:
            with Path(self.name).open("rb") as file:
                stored = file.read(limits.FILE_BYTES + 1)
        except OSError as error:
            raise self.error(f"{error.strerror}.", "Give the path of a readable file.") from None
        if len(stored) > limits.FILE_BYTES:
            raise self.too_large(f"is larger than {limits.FILE_BYTES // limits.MEGABYTE} MB")
        if not stored:
            raise self.error("The file is empty.", "Save or export it again.")
        return stored

    def error(
        self, problem: str, remedy: str, row: int | None = None, sheet: str = ""
    ) -> InputError:
        """The error to raise for a fault that ends the reading of this input."""
        return InputError([Fault(self.name, problem, remedy, row, sheet)])

    def damaged(self, kind: str) -> InputError:
        return self.error(f"This {kind} is damaged or cut short.", "Save or copy it again.")

    def too_large(self, excess: str, sheet: str = "") -> InputError:
        return self.error(
            f"It {excess}, which is the limit.",
            "Give table and column definitions only, without data, or split the source.",
            sheet=sheet,
        )

    def too_many_columns(self) -> InputError:
        return self.too_large(f"lists more than {limits.COLUMNS:,} columns")

    def too_deep(self) -> InputError:
        return self.too_large(f"is nested more than {limits.NESTING} deep")
