"""When a draft may be signed, and what a lead is warned of first."""

from omopmap.review.requests import NotAllowedError, ReviewError
from omopmap.schema.decision import Steward
from omopmap.schema.mapping import Status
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


def warnings(draft: Draft) -> tuple[str, ...]:
    """The ways in which a release of the draft would be emptier than its lead may think."""
    found, progress = [], draft.progress
    arrows = [pair for pair in draft.settled if pair.source_column and pair.target_column]
    if not arrows:
        found.append("This release would be empty: no settled column feeds a field of the CDM.")
    elif not any(pair.status is Status.REVIEWED for pair in arrows):
        found.append("No person has reviewed any of its pairs. All are the matcher's.")
    if 2 * progress.open > progress.columns:
        found.append(f"Most columns are still open: {progress.open:,} of {progress.columns:,}.")
    return tuple(found)


def check_signing(source: Source, draft: Draft, lead: Steward) -> None:
    """Raise unless `lead` may sign `draft`."""
    if not lead.lead:
        raise NotAllowedError("Only a lead can sign a release.")
    if not lead.name.strip():
        raise ReviewError("A release needs the name of the lead who signs it.")
    if reason := obstacle(source, draft):
        raise ReviewError(reason)
