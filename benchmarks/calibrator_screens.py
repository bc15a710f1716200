"""Disputes raised against simulated stewards who work in the app, on table screens.

    python benchmarks/calibrator_screens.py MODEL DATA [SPLIT or SOURCE ...]

The steward is that of `effort.py`, with a wrong belief about some columns. They work alone, state
no confidence and get no check questions. The default split is `validation`.
"""

import sys
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
from effort import STEWARD, SimulatedSteward
from numpy.random import Generator
from tabulate import tabulate

from omopmap.matching.calibrator import Calibrator
from omopmap.matching.matcher import Matcher
from omopmap.review.histories import assess
from omopmap.review.ledger.ledger import Ledger
from omopmap.review.state import Review
from omopmap.review.stewards import Reliability, steward_records
from omopmap.schema.catalogue import load_cdm
from omopmap.schema.decision import Scope
from omopmap.service.mapping import map_source
from omopmap.service.reviews import load_review
from omopmap.settings import load_settings
from omopmap.store.sources import add_version
from omopmap.store.workspace import open_workspace
from omopmap.training.labels import Labels, pair_labels
from omopmap.training.sources import all_sources, choose

ACCURACIES = 1, 0.95, 0.7


def mistaken(review: Review, truth: Labels, accuracy: float, rng: Generator) -> Labels:
    """What a steward believes. An error is one of the three likeliest wrong meanings, or none.

    They are right about the CDM tables that a table feeds, and take a series as one column.
    """
    believed, scores, cdm_table = truth.copy(), review.scores, np.array(review.cdm.table_of)
    meaning = np.array([review.meanings.of(j).position for j in range(truth.shape[1])])
    for span in review.ledger.items.spans:
        fed = np.isin(cdm_table, cdm_table[(truth[span] == 1).any(axis=0)])
        for row in sorted({review.series.members(i) for i in span}):
            if fed.any() and truth[row[0]].max() >= 0 and rng.random() > accuracy:
                right = meaning[truth[row[0]] == 1]
                wrong = np.flatnonzero(fed & ~np.isin(meaning, right))
                ranked = sorted((scores.probability[row[0], j], meaning[j], [j]) for j in wrong)
                lures = [*{own: (chance, fields) for chance, own, fields in ranked}.values()]
                lures += [(scores.nothing[row[0]], [])] if len(right) else []
                _, fields = sorted(lures, reverse=True)[rng.integers(min(3, len(lures)))]
                believed[[*row]] = np.isin(range(truth.shape[1]), fields)
    return believed


def work(matcher: Matcher, source, accuracy: float, rng: Generator) -> tuple[Ledger, np.ndarray]:
    """Review a whole source. Return the ledger, and whether each column's answer is right."""
    truth = pair_labels(source, cdm := load_cdm())
    with tempfile.TemporaryDirectory() as home:
        own = {"database_url": f"sqlite:///{home}/omopmap.db", "files_url": home}
        workspace = open_workspace(replace(load_settings(Path(home)), **own))
        add_version(workspace, source.name, source.dictionary, cdm)
        map_source(workspace, source.name, matcher)
        believed = mistaken(load_review(workspace, source.name), truth, accuracy, rng)
        steward = SimulatedSteward(workspace, source.name, believed)
        for _ in zip(steward.work(), range(len(truth)), strict=False):
            pass
        return steward.review.ledger, ((believed == 1) == (truth == 1)).all(axis=1)


def count(ledger: Ledger, right: np.ndarray, calibrator: Calibrator) -> Counter[str]:
    """Count a steward's corrections and cards, and those disputed. A series counts once."""
    assessments, judged = assess(ledger, calibrator), {}
    for item, verdict in ledger.verdicts.items():
        for decision in verdict.answers if item.scope is Scope.COLUMN else ():
            if decision.number in assessments:
                outcome = "right" if right[item.position] else "wrong"
                judged[decision.action, decision.choice, outcome] = assessments[decision.number]
    found = Counter(outcome for *_, outcome in judged)
    found.update(f"{outcome}, disputed" for (*_, outcome), own in judged.items() if own.doubted)
    [record] = (r for r in steward_records(ledger, calibrator) if r.steward == STEWARD.name)
    return found + Counter({"rated often wrong": int(record.reliability is Reliability.POOR)})


def main(model: Path, data: Path, names: list[str]) -> None:
    matcher, calibrator, rng = Matcher(model), Calibrator(), np.random.default_rng(2021)
    sources = [source for source in choose(all_sources(data), names) if source.complete]
    headers = "right", "right, disputed", "wrong", "wrong, disputed", "rated often wrong"
    rows = []
    for accuracy in ACCURACIES:
        counts = (count(*work(matcher, source, accuracy, rng), calibrator) for source in sources)
        total = sum(counts, Counter())
        rows.append([f"{accuracy:.0%} right", len(sources), *(total[name] for name in headers)])
    print(tabulate(rows, ["steward", "sources", *headers], "github"))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:3]), sys.argv[3:] or ["validation"])
