"""Signing a draft as a release."""

from omopmap.review.requests import NotAllowedError, ReviewError, StaleError
from omopmap.schema.decision import Steward
from omopmap.schema.release import Draft, Manifest
from omopmap.store.releases import add_release
from omopmap.store.sources import Source
from omopmap.store.workspace import Workspace


def obstacle(source: Source, draft: Draft) -> str:
    """Why the draft cannot be signed, and what to do; empty where it can."""
    if draft.version != source.version:
        return f"{source.name} has a newer dictionary. Run `omopmap run {source.name}` first."
    if disputes := draft.progress.disputes:
        return (
            f"{source.name} has {disputes:,} in dispute. A lead settles them in the review app, "
            "and can then sign."
        )
    return ""


def sign(workspace: Workspace, source: Source, draft: Draft, lead: Steward, seen: str) -> Manifest:
    """Release the current `draft`, if its digest is the one that the lead has `seen`."""
    if not lead.lead:
        raise NotAllowedError("Only a lead can sign a release.")
    if not lead.name.strip():
        raise ReviewError("A release needs the name of the lead who signs it.")
    if reason := obstacle(source, draft):
        raise ReviewError(reason)
    manifest = add_release(workspace, source, draft, lead.name) if draft.digest == seen else None
    if manifest is None:
        raise StaleError(
            "The draft has changed since you saw it, so nothing was signed. Look at it again."
        )
    return manifest
