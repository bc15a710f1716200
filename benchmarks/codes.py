"""How well and how fast concepts are ranked for a team's code lists.

    python benchmarks/codes.py DATA/concepts [--team mimic]

Every list is ranked against the whole pool, with no domain filter.
"""

import time
from pathlib import Path
from statistics import mean

import numpy as np
import typer
from tabulate import tabulate

from omopmap.coding import Ranking, rank, shortlist
from omopmap.training.coding.lists import ConceptPool, invented_lists, real_lists
from omopmap.vocabulary import open_vocabulary, split_words

BINS = 10


def judge(ranking: Ranking, right: list[tuple[int, ...]]) -> np.ndarray:
    """For each code: is the first candidate right, is one of five, and the first's probability."""
    rows = []
    for position, ids in enumerate(right):
        best = ranking.top(position, 5)
        hits = [candidate.concept.id in ids for candidate in best]
        rows.append((any(hits[:1]), any(hits), best[0].probability if best else 0))
    return np.array(rows, float)


def calibration_error(judged: np.ndarray) -> float:
    """The mean gap between probability and share right, in ten bins of equal width."""
    bins = np.minimum(judged[:, 2] * BINS, BINS - 1).astype(int)
    return np.abs(np.bincount(bins, judged[:, 2] - judged[:, 0])).sum() / len(judged)


def main(concepts: Path, team: str = "mimic") -> None:
    vocabulary, lists = open_vocabulary(concepts / "vocabulary"), real_lists(concepts, team)
    pool = ConceptPool(concepts / "vocabulary" / "CONCEPT.csv")
    trained = [*real_lists(concepts, "amsterdam"), *invented_lists(pool)]
    seen = {tuple(split_words(code.name)) for labelled in trained for code in labelled.codes}
    rows, firsts, laters, seconds = [], [], [], 0.0
    for labelled in lists:
        start = time.perf_counter()
        shortlists = shortlist(labelled.codes, vocabulary)
        first = judge(rank(shortlists), labelled.right)
        seconds += time.perf_counter() - start
        # A simulated steward answers every fifth code with one of its right concepts.
        answers = {
            code.code: list(vocabulary.concepts(ids[:1]).values())
            for code, ids in zip(labelled.codes[::5], labelled.right[::5], strict=True)
        }
        rest = np.arange(len(first)) % 5 > 0
        later = judge(rank(shortlists, answers), labelled.right)[rest]
        new = first[[tuple(split_words(code.name)) not in seen for code in labelled.codes]]
        hits = *first.mean(axis=0)[:2], *later.mean(axis=0)[:2]
        rows.append(
            (labelled.name, len(first), *hits, len(new), new[:, 0].mean() if len(new) else 0)
        )
        firsts.append(first)
        laters.append(later)
    rows.append(("mean", *(mean(row[n] for row in rows) for n in range(1, len(rows[0])))))
    header = "list", "codes", "hit_at_1", "hit_at_5", "1, a fifth answered", "5, the same"
    formats = "", ".0f", ".3f", ".3f", ".3f", ".3f", ".0f", ".3f"
    print(tabulate(rows, (*header, "names not in training", "their hit_at_1"), floatfmt=formats))
    for when, judged in (("unanswered", firsts), ("a fifth answered", laters)):
        pooled, by_list = calibration_error(np.vstack(judged)), mean(map(calibration_error, judged))
        print(f"Calibration error, {when}: {pooled:.3f} of all codes, {by_list:.3f} by list")
    print(f"{sum(map(len, firsts)) / seconds:.0f} codes a second, with loading the encoder")


if __name__ == "__main__":
    typer.run(main)
