"""Training data from a workspace's reviews, leaving out the sources that have opted out."""

from omopmap.review.histories import Entry, in_context
from omopmap.schema.labelled import LabelledSource, to_labelled
from omopmap.schema.names import key
from omopmap.schema.release import Release
from omopmap.schema.source import Source
from omopmap.store.ledgers import load_ledger
from omopmap.store.releases import list_releases, load_release
from omopmap.store.sources import list_sources, load_version
from omopmap.store.workspace import Workspace
from omopmap.training.stewards.histories import LabelledHistory


def released_sources(workspace: Workspace) -> list[LabelledSource]:
    """The `reviewed` pairs of each source's newest release; the one signed last comes last."""
    signed = []
    for source in list_sources(workspace):
        if source.trains and (release := _newest(workspace, source)):
            version = load_version(workspace, source, release.manifest.dictionary_version)
            unfinished = {key(*column) for column in release.open}
            pairs = (pair for pair in release.pairs if pair.source not in unfinished)
            labelled = to_labelled(source.name, source.family, version.dictionary, pairs)
            if labelled.answers:
                signed.append((release.manifest.signed_at, labelled))
    return [labelled for _, labelled in sorted(signed, key=lambda row: row[0])]


def adjudicated_histories(workspace: Workspace) -> list[LabelledHistory]:
    """Each steward's history on each source, where a ruling or a release says how it turned out."""
    found = []
    for source in list_sources(workspace):
        if source.trains and source.scored_version:
            version = load_version(workspace, source, source.scored_version)
            release = _newest(workspace, source)
            if release and release.manifest.dictionary_version != version.number:
                release = None
            own = in_context(load_ledger(workspace, source, version))
            found += [_labelled_history(history, release) for history in own.values()]
    return [h for h in found if h.signed or any(right is not None for right in h.right)]


def _labelled_history(history: list[Entry], release: Release | None) -> LabelledHistory:
    decisions = tuple(entry.evidence for entry in history)
    right = tuple(entry.right for entry in history)
    if release is None or history[-1].decision.number > release.manifest.decisions:
        return LabelledHistory(decisions, right)
    pairs = {(pair.source, pair.target) for pair in release.pairs if all(pair.source + pair.target)}
    held = {(column, "", field) for column, field in pairs} | {
        (row.source, row.code, ("concept", str(row.concept_id))) for row in release.values
    }
    said = [
        (key(e.decision.table, e.decision.name), e.decision.code, e.target.key) for e in history
    ]
    judged = {each for each in said if each in held and each[2][0] == "concept"}
    signed = tuple(each in held for each in said)
    return LabelledHistory(decisions, right, len(pairs) + len(judged), signed)


def _newest(workspace: Workspace, source: Source) -> Release | None:
    return load_release(workspace, source) if list_releases(workspace, source) else None
