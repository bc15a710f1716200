"""Training data: labelled sources, and whether models may learn from a source."""

from omopmap.errors import OmopmapError
from omopmap.readers.mapping import read_mapping
from omopmap.readers.mappings.entries import default_cdm
from omopmap.schema.dictionary import Dictionary
from omopmap.schema.labelled import LabelledSource, to_labelled
from omopmap.service.additions import Import
from omopmap.service.cdms import open_cdm
from omopmap.service.validation import check_labelled
from omopmap.store import ingested
from omopmap.store.findings import recording
from omopmap.store.sources import check_name, set_trains
from omopmap.store.workspace import Workspace


def allow_training(workspace: Workspace, name: str, allowed: bool) -> None:
    """Let models learn from a source, or opt it out, which also drops labels of that name."""
    check_name(name)
    set_trains(workspace, name, allowed)


def add_labelled(
    workspace: Workspace,
    name: str,
    dictionary: Dictionary,
    mapping: Import,
    *,
    cdm: str | None = None,
    family: str | None = None,
    opt_in: bool = False,
) -> LabelledSource:
    """Keep a dictionary and its known mapping as training data, with nothing to review.

    A name that has opted out of training is refused, unless `opt_in` ends its opt-out.
    """
    check_name(name)
    barred = name.casefold() in ingested.opted_out(workspace)
    if barred and not opt_in:
        raise OmopmapError(
            f"{name} has opted out of training, and a labelled source is only for training. "
            "Drop --labelled to import the mapping for review, or add --train to opt in."
        )
    target = open_cdm(workspace, default_cdm(mapping.path) if cdm is None else cdm)
    pairs = read_mapping(mapping.path, dictionary, target, trust=mapping.trust, hints=mapping.hints)
    labelled = to_labelled(name, (family or name).casefold(), dictionary, pairs)
    check_labelled(labelled)
    ingested.save_labelled(workspace, labelled)
    if barred:
        set_trains(workspace, name, True)
    return labelled


def ingest_labelled(workspace: Workspace, labelled: LabelledSource) -> bool:
    """Check and store a labelled source. Returns whether that changed anything."""
    with recording(workspace, labelled.name, "labels"):
        check_labelled(labelled)
    return ingested.save_labelled(workspace, labelled)
