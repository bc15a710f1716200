"""Searching the names by their words, with Tantivy's BM25."""

import math
from functools import cache
from pathlib import Path
from typing import cast

from tantivy import Index, Occur, Query

from omopmap.schema.codes import Allowed
from omopmap.vocabulary.kinds import DrugLevel, NameKinds
from omopmap.vocabulary.words import Speller, split_words

_MOST_WORDS = 30
_MOST_HITS = 5_000
_RESERVED = {DrugLevel.INGREDIENT: 0.15, DrugLevel.CLINICAL: 0.25, DrugLevel.NOT_A_DRUG: 0.2}
"""The share of a search's results that each level keeps where more specific drugs crowd it."""


class WordSearch:
    """Queries are built from terms, so no text is ever read as query syntax."""

    def __init__(self, folder: Path, kinds: NameKinds) -> None:
        index = Index.open(str(folder / "names"))
        self._schema, self._searcher, self._kinds = index.schema, index.searcher(), kinds
        self._speller = Speller(folder / "spellings", self._searcher)
        self._filter = cache(self._make_filter)

    def idf(self, word: str) -> float:
        """The weight of a word, or of the rarest of several."""
        return max(map(self._idf, split_words(word)), default=0)

    def _idf(self, word: str) -> float:
        count = self._speller.count(word)
        return math.log(1 + (self._searcher.num_docs - count + 0.5) / (count + 0.5))

    def search(self, text: str, allowed: Allowed, top: int) -> list[int]:
        """The best row of each of the `top` best concepts."""
        weights = self._weights(split_words(text[:2000])[:_MOST_WORDS])
        if not weights or top < 1:
            return []
        terms = (
            Query.boost_query(Query.term_query(self._schema, "text", word, "freq"), weight)
            for word, weight in weights.items()
        )
        query = Query.boolean_query([(Occur.Should, term) for term in terms])
        rows = self._best(query, self._filter(allowed, None), top)
        levels = self._kinds.levels(rows)
        if len(rows) < top or 2 * (levels >= DrugLevel.CLINICAL).sum() <= top:
            return rows
        kept = []
        for level, share in _RESERVED.items():
            places = round(share * top)
            own = [row for row, its in zip(rows, levels.tolist(), strict=True) if its == level]
            if len(own) < places:
                own = self._best(query, self._filter(allowed, level), places)
            kept += own[:places]
        chosen = set(self._kinds.one_per_concept([*rows[:1], *kept, *rows])[:top])
        return [row for row in dict.fromkeys([*rows, *kept]) if row in chosen]

    def _weights(self, words: list[str]) -> dict[str, float]:
        """The indexed words to look for. None counts for more than the word that was typed."""
        weights: dict[str, float] = {}
        for typed, word, weight in self._speller.readings(words):
            capped = weight * min(1, self._idf(typed) / self._idf(word))
            weights[word] = max(capped, weights.get(word, 0))
        return weights

    def _best(self, query: Query, within: Query | None, top: int) -> list[int]:
        """Ask for more hits until they hold `top` concepts, since one may have many names."""
        if within:
            query = Query.boolean_query([(Occur.Must, within), (Occur.Must, query)])
        limit = 2 * top
        while True:
            hits = self._searcher.search(query, limit, count=False).hits
            found = self._searcher.fast_field_values("row", [address for _, address in hits])
            rows = self._kinds.one_per_concept(cast(list[int], found))
            if len(rows) >= top or len(hits) < limit or limit >= _MOST_HITS:
                return rows[:top]
            limit *= 8

    def _make_filter(self, allowed: Allowed, level: DrugLevel | None) -> Query | None:
        ranges = [each for each in self._kinds.within(allowed) if level in (None, each.level)]
        if len(ranges) == len(self._kinds.ranges):
            return None
        kinds = sorted({each.kind for each in ranges})
        terms = [(Occur.Should, Query.term_query(self._schema, "kind", kind)) for kind in kinds]
        return Query.const_score_query(Query.boolean_query(terms), 0)
