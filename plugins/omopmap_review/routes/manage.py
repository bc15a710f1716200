"""Renaming, archiving, restoring and deleting a source, and whether models learn from it."""

from typing import Annotated

from fastapi import APIRouter, Depends, Form, Response
from fastapi.responses import RedirectResponse

from omopmap.service import lifecycle
from omopmap.service.labelled import allow_training
from omopmap.service.overview import list_findings
from omopmap_review.web.rendering import root
from omopmap_review.web.visit import Visit, visit_to


def _require_lead(visit: Visit) -> None:
    visit.require_lead("manage a source")


router = APIRouter(dependencies=[Depends(_require_lead)])


@router.get("/manage")
def manage(visit: Visit) -> Response:
    return visit.render_unscored(
        "manage.html",
        undeletable=lifecycle.why_undeletable(visit.workspace, visit.name),
        findings=list_findings(visit.workspace, visit.name),
    )


@router.post("/rename")
def rename(visit: Visit, new_name: Annotated[str, Form()]) -> Response:
    source = lifecycle.rename_source(visit.workspace, visit.name, new_name.strip())
    return visit_to(visit.request, source.name).go("manage")


@router.post("/training")
def training(visit: Visit, allowed: Annotated[bool, Form()]) -> Response:
    allow_training(visit.workspace, visit.source.name, allowed)
    return visit.go("manage")


@router.post("/archive")
def archive(visit: Visit) -> Response:
    lifecycle.archive_source(visit.workspace, visit.name)
    return visit.go("manage")


@router.post("/restore")
def restore(visit: Visit) -> Response:
    lifecycle.restore_source(visit.workspace, visit.name)
    return visit.go("manage")


@router.post("/delete")
def delete(visit: Visit, source_id: Annotated[str, Form()]) -> Response:
    lifecycle.delete_source(visit.workspace, visit.name, source_id)
    return RedirectResponse(f"{root(visit.request)}/", 303)
