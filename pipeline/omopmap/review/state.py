"""A source's review at one moment: the matcher's scores, re-ranked by the decisions so far."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from omopmap.matching.known import Known
from omopmap.matching.live import LiveScores, rerank
from omopmap.matching.queue import queue
from omopmap.matching.scores import Scores
from omopmap.review.ledger.ledger import Ledger
from omopmap.review.patterns.series import REPEATING, Series
from omopmap.schema.cdm import Cdm
from omopmap.schema.decision import Scope
from omopmap.schema.dictionary import Dictionary
from omopmap.schema.meanings import Meanings, meanings_of
from omopmap.schema.source import Source


class _Key:
    """An object that is equal only to itself, and can be referred to weakly."""


@dataclass(frozen=True, eq=False)
class Review:
    """A source's scores and decisions at one moment. It does not follow later decisions.

    Columns, tables and fields go by their positions in `dictionary` and `cdm`.
    """

    source: Source
    ledger: Ledger
    scores: Scores
    """The matcher's scores, before any decision."""
    series: Series
    _unanswered: dict[frozenset[int], tuple[LiveScores, Known]] = field(
        default_factory=dict, init=False
    )

    @property
    def dictionary(self) -> Dictionary:
        return self.scores.dictionary

    @property
    def cdm(self) -> Cdm:
        return self.scores.cdm

    @cached_property
    def meanings(self) -> Meanings:
        return meanings_of(self.cdm)

    @cached_property
    def live(self) -> LiveScores:
        """The scores, re-ranked by the decisions so far."""
        return rerank(self.scores, self.ledger.known)

    def later(self, source: Source, ledger: Ledger) -> "Review":
        """The review with a later ledger. It is re-ranked only if other things are now known."""
        later = replace(self, source=source, ledger=ledger)
        if "live" in vars(self) and ledger.known == self.ledger.known:
            vars(later)["live"] = self.live  # Where `cached_property` keeps it.
        added = ledger.decisions[len(self.ledger.decisions) :]
        same_doubts = ledger.assessments is self.ledger.assessments
        if same_doubts and all(decision.scope is Scope.CODE for decision in added):
            kept = ("held", "queue", "pairs_key")  # Answers on codes change no pair.
            vars(later).update({name: vars(self)[name] for name in kept if name in vars(self)})
        return later

    @cached_property
    def pairs_key(self) -> _Key:
        """A key for caching what follows from the pairs. Later reviews share it while they can."""
        return _Key()

    @cached_property
    def held(self) -> frozenset[int]:
        """The open columns that the matcher may not settle.

        They include those left out of their series' answer, which the matcher would give them too,
        and those whose pairs need a group or the domain rule, which only a person's answer has.
        """
        ledger, members = self.ledger, self.series.members
        answered = {members(i)[0] for i in ledger.known.columns}
        held = {i for first in answered for i in members(first)} | self._needing_detail()
        return ledger.held | (held - ledger.known.columns.keys() - ledger.disputed)

    def _needing_detail(self) -> set[int]:
        events = [j for j, field in enumerate(self.cdm.fields) if field.table in REPEATING]
        sure = (self.live.probability[:, events] >= self.live.thresholds.auto).any(axis=1)
        return {
            i
            for i in np.flatnonzero(sure).tolist()
            if self.series.numbered(i)
            or self.ledger.verdict(Scope.TABLE, self.dictionary.table_of[i]).by_domain
        }

    @cached_property
    def queue(self) -> list[int]:
        """The open columns, the most useful first. Disputed ones are not among them."""
        ledger = self.ledger
        ranked = [i for i in queue(self.live, ledger.known) if i not in ledger.disputed]
        return ranked + sorted(self.held.difference(ranked))

    def unanswered(self, columns: Iterable[int]) -> tuple[LiveScores, Known]:
        """The re-ranked scores and the known answers, as if `columns` were still open."""
        known = self.ledger.known
        hidden = frozenset(i for i in columns if i in known.columns)
        if not hidden:
            return self.live, known
        if found := self._unanswered.get(hidden):
            return found
        tables = {self.dictionary.table_of[i] for i in hidden}
        known = Known(
            {i: fields for i, fields in known.columns.items() if i not in hidden},
            frozenset(pair for pair in known.rejected if pair[0] not in hidden),
            {t: fed for t, fed in known.tables.items() if fed or t not in tables},
        )
        found = rerank(self.scores, known), known
        self._unanswered.clear()
        self._unanswered[hidden] = found
        return found
