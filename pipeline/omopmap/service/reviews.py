"""Loading a source's review, and recording what a steward does in it."""

import threading
from collections import defaultdict

from cachetools import LRUCache

from omopmap.errors import NotScoredError
from omopmap.review.patterns.series import Series
from omopmap.review.recording import Action
from omopmap.review.state import Review
from omopmap.schema.source import Source
from omopmap.store.decisions import append, is_last_action
from omopmap.store.ledgers import load_ledger, update_ledger
from omopmap.store.scores import load_scores
from omopmap.store.sources import get_source, load_version
from omopmap.store.workspace import Workspace

KEPT = 8
"""How many sources' score grids a process holds in memory."""

_reviews: LRUCache[object, Review] = LRUCache(KEPT)
_keeping = threading.Lock()
_loading: defaultdict[object, threading.Lock] = defaultdict(threading.Lock)


def load_review(workspace: Workspace, name: str) -> Review:
    """The review as it now stands. Only the decisions made since the last call are read."""
    identity = workspace.settings, get_source(workspace, name).id
    with _keeping:
        loading = _loading[identity]
    with loading:
        source = get_source(workspace, name)
        if not source.scored_version:
            raise NotScoredError(
                f"{source.name} has not been scored yet. Run `omopmap run {source.name}`."
            )
        with _keeping:
            review = _reviews.get(identity)
        if review is None or not _continues(review.source, source):
            version = load_version(workspace, source, source.scored_version)
            ledger = load_ledger(workspace, source, version)
            scores = load_scores(workspace, source, version)
            review = Review(source, ledger, scores, Series(version.dictionary))
        elif source != review.source:
            review = review.later(source, update_ledger(workspace, source, review.ledger))
        with _keeping:
            _reviews[identity] = review
    return review


def record(workspace: Workspace, action: Action) -> None:
    """Add the action's decisions: all or none, and once however often it is sent.

    It is checked against every decision before it, even one that arrives at the same moment.
    """
    review, steward, content = action.review, action.request.steward.name, action.content
    while not is_last_action(workspace, review.source, steward, content):
        action.check(review)
        made, left, goes_on = action.decisions, action.page_left, action.goes_on
        if append(
            workspace, review.source, made, content, left=left, goes_on=goes_on, if_current=True
        ):
            return
        review = load_review(workspace, review.source.name)


def _continues(before: Source, now: Source) -> bool:
    """Whether the source differs only by later decisions."""
    same_scores = (before.scored_version, before.model) == (now.scored_version, now.model)
    return same_scores and before.listed == now.listed and before.revision <= now.revision
