"""The benchmark model on the test sources: ReMatch's measure, and reliability.

    python benchmarks/matcher_unseen.py MODEL DATA OUT

Writes OUT/reliability.png. `omopmap evaluate test` and effort.py give the other measures.
"""

import csv
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from omopmap.matching.matcher import Matcher
from omopmap.matching.routing import may_settle
from omopmap.readers.dictionary import read_dictionary
from omopmap.schema.catalogue import load_cdm
from omopmap.schema.names import key
from omopmap.training.evaluation.effort import answers
from omopmap.training.evaluation.measures import (
    Ratio,
    hit_at,
    precision_and_coverage,
    reliability,
)
from omopmap.training.labels import nothing_labels, pair_labels
from omopmap.training.sources import choose, corpus_sources


def rematch_labels(folder):
    """The dictionary, the positions of the scored columns, and their labels.

    As the papers score it: one exact target a column; one that CDM 5.4 lacks is a miss.
    """
    dictionary, cdm = read_dictionary([folder / "MIMIC_III_Schema.csv"]).dictionary, load_cdm()
    with (folder / "MIMIC_to_OMOP_Mapping.csv").open(encoding="utf-8-sig") as file:
        rows = [[cell.strip() for cell in row[:4]] for row in csv.reader(file)][1:]
    no_field = {("na", "na"), ("0", "0"), ("measurement", "value_as_string")}
    rows = [row for row in rows if key(*row[2:]) not in no_field]
    labels = np.array([[f.key == key(*row[2:]) for f in cdm.fields] for row in rows], np.int8)
    return dictionary, [dictionary.index[key(*row[:2])] for row in rows], labels


def rematch(matcher, folder):
    dictionary, rows, labels = rematch_labels(folder)
    probability = matcher.score(dictionary, load_cdm()).probability[rows]
    hits = {k: 100 * hit_at(k, probability, labels).numerator.sum() / len(rows) for k in (1, 3, 5)}
    print(f"ReMatch, {len(rows)} columns:", *(f"hit at {k} {hit:.1f}" for k, hit in hits.items()))


def plot_reliability(grids, file):
    bins = sum(reliability(s.probability, labels) for s, labels in grids)
    count, promised, right = bins[:, bins[0] > 0]
    figure, axes = plt.subplots(figsize=(4.6, 4.2), layout="constrained")
    axes.plot([0, 1], [0, 1], color="grey", linewidth=1)
    axes.plot(promised / count, right / count, "o-")
    for x, y, n in zip(promised / count, right / count, count, strict=True):
        axes.annotate(f"{n:.0f}", (x, y), xytext=(5, -11), textcoords="offset points", size=8)
    axes.set(xlabel="Probability (with each bin's pairs)", ylabel="Share that is right")
    figure.savefig(file, dpi=110)


def settled_in_review(grids):
    """What was ever settled unasked while its column was open, as the queue is worked through."""
    pairs, nothing = [], []
    for scores, labels in grids:
        auto, none = np.zeros(labels.shape, bool), np.zeros((len(labels), 1), bool)
        for live, known in answers(scores, labels):
            unanswered = ~np.isin(range(len(labels)), list(known.columns))
            allowed = (unanswered & may_settle(live, known))[:, None]
            auto |= allowed & (live.probability >= live.thresholds.auto)
            none |= allowed & (live.nothing[:, None] >= live.thresholds.nothing)
        pairs.append(precision_and_coverage(auto, labels))
        nothing.append(precision_and_coverage(none, nothing_labels(labels)[:, None]))
    for name, measures in (("auto pairs", pairs), ("maps to nothing", nothing)):
        precision, coverage = map(Ratio.pooled, zip(*measures, strict=True))
        right, made = precision.numerator.sum(), precision.denominator.sum()
        print(f"In review, {name}: {right:.0f} of {made:.0f} right, coverage {coverage.value:.2f}")


def main(model, data, out):
    matcher, cdm = Matcher(model), load_cdm()
    sources = choose(corpus_sources(data / "corpus"), ["test"])
    if seen := matcher.families & {source.family for source in sources}:
        sys.exit(f"This model has seen {', '.join(sorted(seen))}. Train one without --with-test.")
    out.mkdir(parents=True, exist_ok=True)
    rematch(matcher, data / "rematch")
    grids = [(matcher.score(s.dictionary, cdm), pair_labels(s, cdm)) for s in sources]
    print("Sources:", *(source.name for source in sources))
    plot_reliability(grids, out / "reliability.png")
    settled_in_review(grids)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
