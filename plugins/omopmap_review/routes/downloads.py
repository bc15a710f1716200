"""Every export of the draft or a release, and the files that the workspace keeps of them."""

import mimetypes
from urllib.parse import quote

from fastapi import APIRouter, HTTPException, Response

from omopmap.exports.formats import FORMATS, export
from omopmap.service.exporting import kept_file, specification_of
from omopmap_review.web.visit import Visit

router = APIRouter()

DRAFT_FILES = {
    "report.html": "The matcher's report",
    "candidates.csv": "Every column's candidates",
    "queue.csv": "The queue",
}
RELEASE_FILES = {"manifest.json": "The manifest", "open.csv": "The open columns"}


@router.get("/export")
def exported(
    visit: Visit, format: str, release: int | None = None, dialect: str = "postgres"
) -> Response:
    """Download an export of the draft, or of a release if one is named."""
    spec, _ = specification_of(visit.workspace, visit.name, release=release, draft=release is None)
    content = export(format, spec, dialect=dialect)
    kind = FORMATS[format]
    return _attachment(content, _stem(spec.name, release) + kind.suffix, kind.media_type)


@router.get("/files/{file}")
def kept(visit: Visit, file: str, release: int | None = None) -> Response:
    if file not in (DRAFT_FILES if release is None else RELEASE_FILES):
        raise HTTPException(404)
    content = kept_file(visit.workspace, visit.name, file, release)
    name = f"{_stem(visit.review.source.name, release)}-{file}"
    return _attachment(content, name, mimetypes.guess_type(file)[0])


def _stem(name: str, release: int | None) -> str:
    return f"{name}-draft" if release is None else f"{name}-release-{release}"


def _attachment(content: bytes, name: str, media_type: str | None) -> Response:
    disposition = f"attachment; filename*=utf-8''{quote(name)}"
    return Response(content, media_type=media_type, headers={"Content-Disposition": disposition})
