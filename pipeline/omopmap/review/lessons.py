"""What a workspace's reviews give to training. A source that has opted out gives nothing."""

from collections.abc import Iterable

from omopmap.review.histories import Entry, histories
from omopmap.review.ledger.ledger import load_ledger
from omopmap.schema.catalogue import load_cdm, translate
from omopmap.schema.dictionary import Dictionary
from omopmap.schema.labelled import LabelledSource
from omopmap.schema.mapping import Pair
from omopmap.schema.names import key
from omopmap.schema.release import Release
from omopmap.schema.settling import settled_columns
from omopmap.store.releases import list_releases, load_release
from omopmap.store.sources import Source, list_sources, load_version
from omopmap.store.workspace import Workspace
from omopmap.training.stewards.histories import LabelledHistory


def to_labelled(
    name: str, family: str, dictionary: Dictionary, pairs: Iterable[Pair]
) -> LabelledSource:
    """The columns that `pairs` settle, in CDM 5.4's names. The others are unknown."""
    cdm, answers = load_cdm(), {}
    for column, own in settled_columns(pairs).items():
        fields = [translate(pair.target, cdm) for pair in own if pair.target_column]
        if any(fields) or not fields:
            answers[column] = frozenset(filter(None, fields))
    return LabelledSource(name, family, dictionary, answers)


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
            own = histories(load_ledger(workspace, source, version))
            found += [_labelled_history(history, release) for history in own.values()]
    return [h for h in found if h.signed or any(right is not None for right in h.right)]


def _labelled_history(history: list[Entry], release: Release | None) -> LabelledHistory:
    decisions = tuple(entry.evidence for entry in history)
    right = tuple(entry.right for entry in history)
    if release is None or history[-1].decision.number > release.manifest.decisions:
        return LabelledHistory(decisions, right)
    pairs = {(pair.source, pair.target) for pair in release.pairs if all(pair.source + pair.target)}
    signed = ((key(e.decision.table, e.decision.name), e.target.key) in pairs for e in history)
    return LabelledHistory(decisions, right, len(pairs), tuple(signed))


def _newest(workspace: Workspace, source: Source) -> Release | None:
    return load_release(workspace, source) if list_releases(workspace, source) else None
