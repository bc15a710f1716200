"""Searching the names by their words, with Tantivy's BM25."""

import math
from functools import cache, lru_cache
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray
from tantivy import Index, Occur, Query

from omopmap.schema.codes import Allowed
from omopmap.vocabulary.kinds import DrugLevel, NameKinds
from omopmap.vocabulary.words import Speller, split_words

_MOST_WORDS = 30
_MOST_HITS = 5_000
_MOST_SCORED = 60_000
"""About how many names a search scores. Athena has `mg` and `oral` in millions."""
_RESERVED = {DrugLevel.INGREDIENT: 0.15, DrugLevel.CLINICAL: 0.25, DrugLevel.NOT_A_DRUG: 0.2}
"""The share of a search's results that each level keeps where more specific drugs crowd it."""


class _Scope(NamedTuple):
    """The rows that a search may give."""

    ranges: NDArray[np.bool_]
    query: Query
    size: int


class WordSearch:
    """Queries are built from terms, so no text is ever read as query syntax."""

    def __init__(self, folder: Path, kinds: NameKinds) -> None:
        index = Index.open(str(folder / "names"))
        self._schema, self._searcher, self._kinds = index.schema, index.searcher(), kinds
        self._speller = Speller(folder / "spellings", self._searcher)
        self._scope = cache(self._make_scope)
        self.idf = lru_cache(200_000)(self._idf)
        """The weight of one of the words that `split_words` gives."""
        self.is_large = len(kinds.concept_ids) > 5 * _MOST_SCORED
        """Whether a search spends most of its time in Tantivy, which lets other threads run."""

    def _idf(self, word: str) -> float:
        count = self._speller.count(word)
        return math.log(1 + (len(self._kinds.concept_ids) - count + 0.5) / (count + 0.5))

    def search(self, text: str, allowed: Allowed, top: int) -> list[int]:
        """The best row of each of the `top` best concepts."""
        weights = self._weights(split_words(text[:2000])[:_MOST_WORDS])
        if not weights or top < 1:
            return []
        whole, quick = self._queries(weights)

        def best(level: DrugLevel | None, wanted: int, enough: int) -> list[int]:
            scope = self._scope(allowed, level)
            if quick is not whole and scope.size > _MOST_SCORED:
                rows = self._best(quick, scope, wanted)
                if len(rows) >= enough:
                    return rows
            return self._best(whole, scope, wanted)

        rows = best(None, top, enough=top)
        levels = self._kinds.levels(rows)
        if len(rows) < top or 2 * (levels >= DrugLevel.CLINICAL).sum() <= top:
            return rows
        kept = []
        for level, share in _RESERVED.items():
            places = round(share * top)
            own = [row for row, its in zip(rows, levels.tolist(), strict=True) if its == level]
            if len(own) < places:
                own = best(level, places, enough=1)
            kept += own[:places]
        chosen = set(self._kinds.one_per_concept([*rows[:1], *kept, *rows])[:top])
        return [row for row in dict.fromkeys([*rows, *kept]) if row in chosen]

    def _weights(self, words: list[str]) -> dict[str, float]:
        """The indexed words to look for. None counts for more than the word that was typed."""
        weights: dict[str, float] = {}
        for typed, word, weight in self._speller.readings(words):
            capped = weight * min(1, self.idf(typed) / self.idf(word))
            weights[word] = max(capped, weights.get(word, 0))
        return weights

    def _queries(self, weights: dict[str, float]) -> tuple[Query, Query]:
        """A query for any of the words, and a quicker one that needs one of the weightiest."""
        words = sorted(weights, key=lambda word: -weights[word] * self.idf(word))
        terms = [
            Query.boost_query(Query.term_query(self._schema, "text", word, "freq"), weights[word])
            for word in words
        ]
        totals = accumulate(map(self._speller.count, words))
        needed = max(sum(total <= _MOST_SCORED for total in totals), 1)
        whole = _any(terms)
        quick = _any(terms[:needed]) if needed < len(terms) else whole
        # One at a time, since Tantivy skips through one word's names faster than a union's.
        for term in terms[needed:]:
            quick = Query.boolean_query([(Occur.Must, quick), (Occur.Should, term)])
        return whole, quick

    def _best(self, query: Query, scope: _Scope, top: int) -> list[int]:
        """Ask for more hits until they hold `top` concepts, since one may have many names."""
        # Where most names are in scope, it is quicker to drop the others afterwards.
        limit, broad = 4 * top, 2 * scope.size > len(self._kinds.concept_ids)
        scoped = Query.boolean_query([(Occur.Must, scope.query), (Occur.Must, query)])
        while True:
            hits = self._searcher.search(query if broad else scoped, limit, count=False).hits
            found = self._searcher.fast_field_values("row", [address for _, address in hits])
            rows = np.array(cast(list[int], found), np.int64)
            best = self._kinds.one_per_concept(
                rows[scope.ranges[self._kinds.range_of(rows)]].tolist()
            )
            if len(best) >= top or len(hits) < limit or limit >= _MOST_HITS:
                return best[:top]
            limit, broad = 8 * limit, scope.ranges.all().item()

    def _make_scope(self, allowed: Allowed, level: DrugLevel | None) -> _Scope:
        own = {each for each in self._kinds.within(allowed) if level in (None, each.level)}
        kinds = sorted({each.kind for each in own})
        terms = [Query.term_query(self._schema, "kind", kind) for kind in kinds]
        return _Scope(
            np.array([each in own for each in self._kinds.ranges], bool),
            Query.const_score_query(_any(terms), 0),
            sum(each.stop - each.start for each in own),
        )


def _any(queries: list[Query]) -> Query:
    return Query.boolean_query([(Occur.Should, query) for query in queries])
