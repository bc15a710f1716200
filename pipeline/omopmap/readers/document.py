"""One input file or URL: its bytes, its text, and a name that is safe to show."""

import gzip
import hashlib
import io
import re
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import IO, Any, TypeVar, cast

from omopmap.errors import Fault, InputError
from omopmap.readers import limits
from omopmap.readers.syntax import ZIP_ERRORS, Syntax, syntax_of
from omopmap.redaction import HIDDEN, may_hold_secret
from omopmap.schema.hints import NO_HINTS, Hints, SheetReading

T = TypeVar("T")
# One slash is enough, because `Path` drops the second.
_URL = re.compile(r"(?P<scheme>[A-Za-z][\w+]+):/")
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1250", "cp1251", "cp932", "euc-jp", "cp949", "gb18030"),
    *("cp1253", "cp1254", "cp1255", "cp1256", "big5"),
)
_MARGIN = 1.1
"""How many times likelier than every other encoding the best one must be."""
_WESTERN = "cp1252"
_GARBLED = re.compile(r"[À-ÿ]{3}|[ðþýÐÞÝ]|[ìù][a-z]|[a-zA-Z][¹³¿][a-zà-ÿ]")
"""What Cyrillic, Turkish, Czech, Polish and the like turn into when they are read as Western."""
_UTF8_SHARE = 0.65
"""A file is UTF-8 if this share of its non-ASCII bytes is valid. Other encodings reach less."""
_RESAVE = "Save it as UTF-8 (in Excel, CSV UTF-8) or as an Excel workbook."


@dataclass(frozen=True, slots=True)
class Upload:
    """A file that exists only in memory. Its name is a label, never a path or a URL."""

    name: str
    content: bytes = field(repr=False)

    def __str__(self) -> str:
        return self.name


Location = Path | str | Upload
"""What a reader can be given: a file's path, a database's URL, or an upload."""


class Document:
    """A file, an upload or a database's URL. Nothing is read until it is asked for."""

    def __init__(self, location: Location, hints: Hints = NO_HINTS) -> None:
        self.upload = location if isinstance(location, Upload) else None
        """If set, `name` is only a label: nothing may be opened by it, or beside it."""
        url = None if self.upload else _URL.match(str(location))
        self.url = str(location) if url else ""
        """Empty for a file. It may hold a password, so it is never shown."""
        self.name = f"the {url['scheme']} database" if url else str(location)
        """The name that messages show. It holds no password."""
        if not (url or self.upload) and may_hold_secret(self.name):
            self.name = HIDDEN
        self.notes: list[str] = []
        """Notes for the user on what was assumed in reading it, such as its encoding."""
        self.hints = hints
        self.fitted: set[str] = set()
        """The columns named in `hints` that its sheets have."""
        self.sheet_readings: dict[object, SheetReading] = {}
        """How each of its sheets was read, if it is a spreadsheet."""
        self._parsed: dict[object, Any] = {}

    def once(self, parse: Callable[["Document"], T]) -> T:
        """The result of `parse(self)`, computed once and shared by all readers."""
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
        """The hash of the file as it is on disk; empty for a database."""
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
        encoding = self._encoding()
        try:
            text = io.TextIOWrapper(io.BytesIO(self.content), encoding).read()
        except UnicodeError:
            raise self.damaged("text file") from None
        if not (encoding.startswith("utf") or text.isascii()):
            self.notes.append(
                f"{self.name}: assumed the encoding {encoding}; if letters look wrong, save the "
                "file as UTF-8"
            )
        return text.lstrip("\ufeff")

    def _encoding(self) -> str:
        """Detect the encoding with chardet.

        If several fit equally, assume cp1252 or else refuse.
        """
        import chardet

        sample = _encoding_sample(self.content)
        guesses = chardet.detect_all(
            sample,
            ignore_threshold=True,
            max_bytes=len(sample) + 1,
            include_encodings=_ENCODINGS,
            compat_names=False,
            no_match_encoding=None,
        )
        best = guesses[0]
        encoding = best["encoding"]
        if encoding is None:
            raise self.error("This is neither text in a known encoding nor a workbook.", _RESAVE)
        if encoding.startswith(("utf", "ascii")):
            return encoding
        if row := _stray_byte_row(self.content):
            problem = "The file is UTF-8, but this row has a character in another encoding."
            raise self.error(problem, "Type that character again, and save it as UTF-8.", row)
        likely = {
            name: sample.decode(name, "replace")
            for guess in guesses
            if (name := guess["encoding"]) and guess["confidence"] * _MARGIN >= best["confidence"]
        }
        if len(set(likely.values())) == 1:
            return encoding
        if _WESTERN in likely and not _GARBLED.search(likely[_WESTERN]):
            return _WESTERN
        raise self.error(f"Its encoding could be {' or '.join(likely)}.", _RESAVE)

    @cached_property
    def syntax(self) -> Syntax:
        """How the file is written: as a workbook, XML, JSON and so on."""
        return syntax_of(self.content, self.suffix)

    @property
    def is_workbook(self) -> bool:
        return self.syntax is Syntax.WORKBOOK

    @cached_property
    def archive(self) -> zipfile.ZipFile:
        """The content as a zip file. Raises InputError if it would unpack too large."""
        try:
            archive = zipfile.ZipFile(io.BytesIO(self.content))
        except ZIP_ERRORS:
            raise self.error(
                f"This {self.syntax.value} is damaged, or has a password.",
                "Save it again, without a password.",
            ) from None
        if sum(part.file_size for part in archive.infolist()) > limits.UNPACKED_BYTES:
            megabytes = limits.UNPACKED_BYTES // limits.MEGABYTE
            raise self.too_large(f"unpacks to more than {megabytes} MB")
        return archive

    def unzip(self, name: str) -> bytes:
        """Unpack one part of the `archive`, and no more than the size that it states."""
        part = self.archive.getinfo(name)
        # Python unpacks bzip2 and LZMA without a limit.
        if part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise self.error("Its kind of compression is not read.", "Zip it again with Deflate.")
        try:
            with self.archive.open(part) as file:
                return file.read(part.file_size + 1)
        except ZIP_ERRORS:
            raise self.damaged(self.syntax.value) from None

    def part(self, content: bytes) -> "Document":
        """Make a document of some bytes from this one. Its faults and notes are this one's."""
        part = Document(Upload(self.name, content))
        part.content, part.notes = content, self.notes
        return part

    def open(self) -> IO[bytes]:
        """Open the file as it is stored, for a reader that needs only a part of it."""
        if self.url:
            raise self.error("A file is needed here.", "Give a file's path instead of a URL.")
        if self.name == HIDDEN:
            raise self.error(
                "This is neither a file nor a database URL. It is not shown, as it may hold a "
                "password.",
                "Give a file's path, or a URL such as postgresql://user@host/database, with no "
                "space before it.",
            )
        try:
            return io.BytesIO(self.upload.content) if self.upload else Path(self.name).open("rb")
        except IsADirectoryError:
            remedy = "Give the files in it. If they hold rows, add --extract to read their headers."
            raise self.error("This is a folder.", remedy) from None
        except OSError as error:
            raise self.error(f"{error.strerror}.", "Give the path of a readable file.") from None

    @cached_property
    def _stored(self) -> bytes:
        with self.open() as file:
            try:
                stored = file.read(limits.FILE_BYTES + 1)
            except OSError:
                raise self.damaged("file") from None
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


def _encoding_sample(content: bytes) -> bytes:
    """Return the sample for chardet: up to 80 bytes of ASCII lines, then every other line.

    With more ASCII, the few characters that reveal the encoding would count for too little.
    """
    if b"\0" in content:  # UTF-16 cannot be cut at a byte.
        return content
    lines = content.splitlines(keepends=True)
    context = b"".join(line for line in lines[:10] if line.isascii())[:80]
    return context + b"".join(line for line in lines if not line.isascii()) + b"\n"


def _stray_byte_row(content: bytes) -> int | None:
    """The line of the first byte that is not UTF-8, if most bytes beyond ASCII are UTF-8."""
    try:
        content.decode()
    except UnicodeDecodeError as error:
        plain = len(content.decode("ascii", "ignore"))
        valid = len(content.decode(errors="ignore").encode()) - plain
        if valid >= _UTF8_SHARE * (len(content) - plain):
            return content.count(b"\n", 0, error.start) + 1
    return None
