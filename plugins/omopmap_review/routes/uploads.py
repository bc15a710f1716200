"""Uploading a new source, or a new version, a CDM, a mapping or code lists for one."""

from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response

from omopmap.review.requests import NotAllowedError
from omopmap.schema.hints import DICTIONARY_ROLES, MAPPING_ROLES, NO_HINTS
from omopmap.schema.source import Source
from omopmap.service.added_codes import count_codes
from omopmap.service.cdms import known_cdms
from omopmap.service.uploads import UPLOAD_BYTES, confirm_upload, preview_upload
from omopmap_review.web.rendering import render
from omopmap_review.web.upload_forms import TOO_LARGE, UploadForm, read_upload_form
from omopmap_review.web.visit import Visit, visit_to, workspace_of


async def _require_lead(request: Request) -> None:
    if not request.state.visitor.leads:
        raise NotAllowedError("Only a lead can upload files.")


async def _form(request: Request) -> UploadForm:
    return await read_upload_form(request, request.state.visitor.name)


router = APIRouter(dependencies=[Depends(_require_lead)])
_Form = Annotated[UploadForm, Depends(_form)]
_CONSTANTS = {
    "roles": DICTIONARY_ROLES,
    "mapping_roles": MAPPING_ROLES,
    "limit": UPLOAD_BYTES,
    "too_large": TOO_LARGE,
}


@router.get("/upload")
def new_source(request: Request) -> Response:
    cdms = known_cdms(workspace_of(request))
    values = {"frame": "frame.html", "source": None, "hints": NO_HINTS, "cdms": cdms}
    return render(request, "upload.html", **values | _CONSTANTS)


@router.get("/sources/{name}/upload")
def existing_source(visit: Visit) -> Response:
    values = {"hints": visit.source.hints, "cdms": known_cdms(visit.workspace)}
    return visit.render_unscored("upload.html", **values | _CONSTANTS)


@router.post("/upload")
def upload_new(request: Request, form: _Form) -> Response:
    return _answer(request, None, form, form.name, form.trains)


@router.post("/sources/{name}/upload")
def upload_more(visit: Visit, form: _Form) -> Response:
    return _answer(visit.request, visit.source, form, visit.source.name, None)


def _answer(
    request: Request, source: Source | None, form: UploadForm, name: str, trains: bool | None
) -> Response:
    """Show the form's preview or, if it confirms one, store that and go on to the next page."""
    workspace, sent = workspace_of(request), form.submission
    if not form.digest:
        preview = preview_upload(workspace, source, sent)
        listed = count_codes(preview.addition.values) if preview.addition else 0
        values = {"preview": preview, "sent": sent, "listed": listed}
        return render(request, "parts/upload_preview.html", **values | _CONSTANTS)
    source = confirm_upload(workspace, source, sent, form.digest, name=name, trains=trains)
    page = "columns" if sent.mapping else "codes" if sent.codes else "manage"
    return visit_to(request, source.name).go("scoring" if source.awaits_scores else page)
