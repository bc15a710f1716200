"""Guessing concepts for a source's codes.

A list's shortlists are slow to make, so `run` stores them. A page makes only those of the codes
that it shows. Ranking them is quick, and follows the answers.
"""

import threading
import zlib
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from weakref import WeakKeyDictionary
from zipfile import BadZipFile

from cachetools import LRUCache

from omopmap.coding import Ranking, Shortlists, coding_version, rank, shortlist
from omopmap.errors import StoreError
from omopmap.hashing import digest
from omopmap.review.codes.answers import Guesses
from omopmap.review.codes.cards import says_yes
from omopmap.review.codes.lists import CodeList, code_lists
from omopmap.review.codes.states import code_states
from omopmap.review.state import Review
from omopmap.schema.codes import Code
from omopmap.schema.values import MAIN
from omopmap.service.concepts import has_concepts, ready_vocabulary
from omopmap.service.precedents import Lenders, lenders_to, precedents_of, withheld_from
from omopmap.store import shortlists as stored
from omopmap.store.workspace import Workspace
from omopmap.vocabulary import Vocabulary

_RANKED = 20
"""How many of a code's concepts are given a probability."""

_UNREADABLE = StoreError, BadZipFile, ValueError, EOFError, zlib.error
_CODES_KEPT = 50_000
"""How many codes' shortlists a process holds in memory. A longer list counts as half of them."""

_loaded: LRUCache[object, Shortlists] = LRUCache(
    _CODES_KEPT, lambda found: min(len(found.positions), _CODES_KEPT // 2)
)
_ranked: LRUCache[object, Ranking] = LRUCache(4)
_text_hashes: WeakKeyDictionary[CodeList, str] = WeakKeyDictionary()
_lock = threading.Lock()


def guesses_for(
    workspace: Workspace,
    review: Review,
    listed: CodeList,
    positions: Sequence[int],
    hidden: Collection[int] = (),
) -> Guesses:
    """The ranked concepts of some of a list's codes, as if those in `hidden` had no answer."""
    if not positions or not has_concepts(workspace)(listed):
        return {}
    job = _whole(workspace, review, listed)
    # A long list goes on with earlier precedents until the next run.
    found = job.load(any_precedents=not listed.short)
    if found is None:
        job = job if listed.short else replace(job, positions=positions)
        found = job.make()
    ranking, places = job.rank(found, hidden), {at: n for n, at in enumerate(job.positions)}
    return {at: ranking.top(places[at], _RANKED) for at in positions}


def is_shortlisted(workspace: Workspace, review: Review, listed: CodeList) -> bool:
    """Whether the whole list's shortlists are stored."""
    return _whole(workspace, review, listed).load(any_precedents=True) is not None


def best_chances(workspace: Workspace, review: Review, listed: CodeList) -> dict[int, float]:
    """The probability of each code's best guess; empty unless the list `is_shortlisted`."""
    job = _whole(workspace, review, listed)
    if (found := job.load(any_precedents=True)) is None:
        return {}
    return dict(zip(listed.positions, job.rank(found, ()).first.tolist(), strict=True))


def lacks_shortlists(workspace: Workspace, review: Review) -> bool:
    """Whether `store_shortlists` has anything to make."""
    names = set(stored.shortlist_names(workspace, review.source))
    return any(job.name not in names for job in _jobs(workspace, review))


def store_shortlists(workspace: Workspace, review: Review) -> None:
    """Make the shortlists that are missing, damaged or out of date, and delete the unused ones."""
    jobs = _jobs(workspace, review)
    for job in jobs:
        if job.load(cached=False) is None:
            job.make()
    stored.prune_shortlists(workspace, review.source, [job.name for job in jobs])


def _whole(workspace: Workspace, review: Review, listed: CodeList) -> "_Job":
    return _jobs_of(workspace, review, [listed])[0]


def _jobs(workspace: Workspace, review: Review) -> list["_Job"]:
    lists = list(filter(has_concepts(workspace), code_lists(review).every))
    return _jobs_of(workspace, review, lists) if lists else []


def _jobs_of(workspace: Workspace, review: Review, lists: Sequence[CodeList]) -> list["_Job"]:
    others = lenders_to(workspace, review.source), withheld_from(workspace, review.source)
    shared = *others, ready_vocabulary(workspace), coding_version()
    return [_Job(workspace, review, listed, listed.positions, *shared) for listed in lists]


@dataclass(frozen=True)
class _Job:
    """The shortlists of some or all of a list's codes."""

    workspace: Workspace
    review: Review
    listed: CodeList
    positions: Sequence[int]
    lenders: Lenders
    withheld: tuple[str, ...]
    vocabulary: Vocabulary
    version: str

    @cached_property
    def codes(self) -> list[Code]:
        """The codes to rank. A "yes" that makes an event stands for its question."""
        listed, found = self.listed, []
        for own in map(listed.codes.__getitem__, self.positions):
            asks = listed.marked and listed.purpose == MAIN and says_yes(listed, own)
            column = self.review.dictionary.columns[own.column]
            name = column.description or column.name
            code = Code(own.text, name) if asks else own.code
            # A column's description is a short list's question. Elsewhere it only distracts.
            distracts = code.context == column.description and (own.unit or not listed.short)
            found.append(replace(code, context="") if distracts else code)
        return found

    @cached_property
    def subject(self) -> str:
        """A hash of all that the shortlists are made from, apart from the precedents.

        It changes when a source opts out, so that no earlier shortlist offers its answers.
        """
        allowed = sorted(self.listed.allowed.domains), sorted(self.listed.allowed.classes)
        versions, whole = (self.vocabulary.version, self.version), self.is_whole
        if not (texts := _text_hashes.get(self.listed) if whole else None):
            texts = digest([(code.code, code.name, code.context) for code in self.codes])
        if whole:
            _text_hashes[self.listed] = texts
        return digest(versions, allowed, self.listed.vocabularies, self.withheld, texts)

    @property
    def is_whole(self) -> bool:
        return len(self.positions) == len(self.listed.codes)

    @property
    def name(self) -> str:
        return f"{self.subject}-{digest(self.lenders)}"

    def load(self, *, any_precedents: bool = False, cached: bool = True) -> Shortlists | None:
        """The stored shortlists, or None if there are none that can be read."""
        source = self.review.source
        names = stored.shortlist_names(self.workspace, source)
        others = [name for name in names if any_precedents and name.startswith(self.subject)]
        for name in [self.name] if self.name in names else others:
            with _lock:
                found = _loaded.get((source.id, name)) if cached else None
            with suppress(*_UNREADABLE):
                if found is None:
                    found = Shortlists.from_bytes(
                        stored.read_shortlists(self.workspace, source, name)
                    )
                return self._keep(name, found)
        return None

    def make(self) -> Shortlists:
        """Make the shortlists, and store them if they are the whole list's."""
        workspace, listed, source = self.workspace, self.listed, self.review.source
        whole = self.is_whole
        with _lock:
            found = None if whole else _loaded.get((source.id, self.name))
        if found is None:
            precedents = precedents_of(workspace, self.lenders)
            about = listed.allowed, listed.vocabularies, precedents
            found = shortlist(self.codes, self.vocabulary, *about)
        if whole:
            stored.save_shortlists(workspace, source, self.name, found.to_bytes())
        return self._keep(self.name, found)

    def rank(self, found: Shortlists, hidden: Collection[int]) -> Ranking:
        """Rank the shortlists by the list's reviewed answers, apart from the `hidden` codes'."""
        states, verdicts = code_states(self.review, self.listed), self.review.ledger.codes
        answers = {
            self.listed.codes[at].code.code: [t.concept for t in verdicts[at].targets if t.concept]
            for at in self.positions
            if states[at] == "reviewed" and at not in hidden
        }
        known = found, tuple((code, *(c.id for c in own)) for code, own in answers.items())
        with _lock:
            ranking = _ranked.get(known)
        if ranking is None:
            ranking = rank(found, answers)
            with _lock:
                _ranked[known] = ranking
        return ranking

    def _keep(self, name: str, found: Shortlists) -> Shortlists:
        with _lock:
            _loaded[self.review.source.id, name] = found
        return found
