"""When a draft may be signed."""

from omopmap.review.requests import NotAllowedError, ReviewError
from omopmap.schema.decision import Steward
from omopmap.schema.release import Draft
from omopmap.schema.source import Source


def obstacle(source: Source, draft: Draft) -> str:
    """Why the draft cannot be signed and what to do about it, or "" if it can be."""
    if draft.version != source.version:
        return f"{source.name} has a newer dictionary. Run `omopmap run {source.name}` first."
    if disputes := draft.progress.disputes:
        return (
            f"{source.name} has {disputes:,} in dispute. A lead settles them in the review app, "
            "and can then sign."
        )
    if not draft.settled:
        return (
            f"{source.name} has no settled row to sign. Review it in the app, or import a mapping "
            f"with `omopmap add {source.name} --mapping FILE`."
        )
    return ""


def check_signing(source: Source, draft: Draft, lead: Steward) -> None:
    """Raise unless `lead` may sign `draft`."""
    if not lead.lead:
        raise NotAllowedError("Only a lead can sign a release.")
    if not lead.name.strip():
        raise ReviewError("A release needs the name of the lead who signs it.")
    if reason := obstacle(source, draft):
        raise ReviewError(reason)
