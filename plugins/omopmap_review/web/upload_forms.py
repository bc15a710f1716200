"""Reading the upload form. Its files are held in memory, and never written to disk."""

from collections.abc import AsyncGenerator
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import PureWindowsPath

from fastapi import HTTPException, Request
from starlette.datastructures import FormData, UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect

from omopmap.errors import OmopmapError
from omopmap.readers.document import Upload
from omopmap.readers.limits import MEGABYTE
from omopmap.readers.values import ColumnFile
from omopmap.schema.hints import Hints
from omopmap.service.uploads import UPLOAD_BYTES, Submission

BODY_BYTES = UPLOAD_BYTES + MEGABYTE
"""The largest request: the files, and room for the form around them."""
TOO_LARGE = (
    f"The files come to more than {UPLOAD_BYTES // MEGABYTE} MB, which is the limit. Give table "
    "and column definitions only, without data, or split the source."
)
_LONGEST_NAME = 255


@dataclass(frozen=True, slots=True)
class UploadForm:
    submission: Submission
    digest: str
    """That of the preview which is confirmed; empty when a preview is asked for."""
    name: str
    """A new source's name. So too `trains` is only for a new source."""
    trains: bool


class _MemoryParser(MultiPartParser):
    spool_max_size = BODY_BYTES  # Starlette moves a larger file to disk, and none can be larger.


async def read_upload_form(request: Request, by: str) -> UploadForm:
    """Read the request's body. One that is too large is refused unread, or as soon as it is."""
    if int(request.headers.get("content-length", 0)) > BODY_BYTES:
        raise HTTPException(413, TOO_LARGE)
    if not request.headers.get("content-type", "").startswith("multipart/form-data"):
        raise HTTPException(415, "Send the files as multipart/form-data.")
    try:
        form = await _MemoryParser(request.headers, _limited(request)).parse()
    except MultiPartException as error:
        raise HTTPException(400, error.message) from None
    except ClientDisconnect:
        raise HTTPException(400, "The upload was cut off. Send it again.") from None
    try:
        about = _text(form, "digest"), _text(form, "name"), "trains" in form
        return UploadForm(_submission(form, by), *about)
    finally:
        await form.close()


async def _limited(request: Request) -> AsyncGenerator[bytes, None]:
    size = 0
    async for chunk in request.stream():
        size += len(chunk)
        if size > BODY_BYTES:
            raise HTTPException(413, TOO_LARGE)
        yield chunk


def _submission(form: FormData, by: str) -> Submission:
    mappings, lists = _uploads(form, "mapping"), _uploads(form, "codes")
    if len(mappings) > 1:
        raise OmopmapError("A mapping is one file. Import the others afterwards.")
    columns = _texts(form, "code_column")[: len(lists)]
    codes = (
        ColumnFile([name.strip() for name in (named or "").split(",") if name.strip()], file)
        for file, named in zip_longest(lists, columns)
    )
    return Submission(
        by,
        dictionary=_uploads(form, "dictionary"),
        hints=_hints(form, ""),
        cdm=_text(form, "cdm"),
        cdm_files=_uploads(form, "cdm_files"),
        mapping=mappings[0] if mappings else None,
        mapping_hints=_hints(form, "mapping_"),
        trust="trust" in form,
        codes=tuple(codes),
    )


def _hints(form: FormData, prefix: str) -> Hints:
    """The hints in the fields `sheet`, `header_row`, `column`, `role` and `extract`."""
    row = _text(form, f"{prefix}header_row")
    if row and not (row.isdecimal() and len(row) < 8):
        raise OmopmapError("The header row is a number, counted from 1. Give 0 if there is none.")
    roles = zip(_texts(form, f"{prefix}column"), _texts(form, f"{prefix}role"), strict=False)
    return Hints(
        tuple(_texts(form, f"{prefix}sheet")),
        int(row) if row else None,
        tuple((column, role) for column, role in roles if role),
        f"{prefix}extract" in form,
    )


def _uploads(form: FormData, field: str) -> tuple[Upload, ...]:
    """The field's files, each named without any folder."""
    return tuple(
        Upload(PureWindowsPath(file.filename).name[-_LONGEST_NAME:] or field, file.file.read())
        for file in form.getlist(field)
        if isinstance(file, UploadFile) and file.filename
    )


def _texts(form: FormData, field: str) -> list[str]:
    return [value for value in form.getlist(field) if isinstance(value, str)]


def _text(form: FormData, field: str) -> str:
    return "".join(_texts(form, field)[-1:]).strip()
