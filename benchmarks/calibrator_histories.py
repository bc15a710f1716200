"""PoWareMatch on five people's public histories (Shraga and Gal), by the paper's own rules.

    OMOPMAP_DATA=DIR python benchmarks/calibrator_histories.py

Each history is scored by networks trained on the other four, with the paper's four features.
Nothing of it reaches that training, not even as consensus. Whether the matcher's scores are first
calibrated, and for the row "chosen" which threshold is used, is decided by leaving one out again
among those four.
"""

import csv
import os
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from itertools import product, repeat
from pathlib import Path

import numpy as np
import torch
from sklearn.base import BaseEstimator
from sklearn.ensemble import RandomForestClassifier
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from omopmap.training.stewards.histories import LabelledHistory
from omopmap_models.powarematch.boosting import BoostRule, boost
from omopmap_models.powarematch.features import DecisionKind, Evidence, encode
from omopmap_models.powarematch.fitting import Example, fit
from omopmap_models.powarematch.network import PoWareMatch
from omopmap_models.powarematch.processing import Objective, process, process_unbiased
from omopmap_models.powarematch.runtime import BUNDLED, WEIGHTS, Estimates
from omopmap_models.powarematch.weights import load_weights

Pair = tuple[str, str]
Group = frozenset[int]
THETA = 0.9
SEEDS = range(3)
STEPS = (20, 60)
THRESHOLDS = {
    f"{target}, {'dynamic' if dynamic else 'static'}": (target, dynamic)
    for target, dynamic in product((Objective.F_MEASURE, Objective.PRECISION), (True, False))
}


@dataclass(frozen=True)
class Choice:
    pair: Pair
    confidence: float
    seconds: float


def read_log(path: Path) -> list[Choice]:
    """The pairs that one person matched, each timed from their previous answer."""
    lines = [line.split("|") for line in path.read_text(encoding="utf-8").splitlines()]
    choices, attribute, last = [], "", datetime.fromisoformat(lines[0][0].strip())
    for line in lines:
        if line[4] == "setTargetTerm":
            attribute = line[-1]
            continue
        now = datetime.fromisoformat(line[0].strip())
        if line[4] == "matched":
            seconds, stated = (now - last).total_seconds(), float(line[-1])
            confidence = stated / 100 if stated > 1 else stated  # A few were typed as percentages.
            choices.append(Choice((line[-2], attribute), confidence, seconds))
        last = now
    return choices


class Study:
    def __init__(self, folder: Path) -> None:
        self.people = [read_log(path) for path in sorted(folder.glob("history_*.log"))]
        self.everyone = frozenset(range(len(self.people)))
        self.pairs = [[choice.pair for choice in person] for person in self.people]
        with (folder / "Excel2CIDX.csv").open(encoding="utf-8") as file:
            self.reference = {(row[0].strip(), row[1].strip()) for row in csv.reader(file)}
        with (folder / "algs.csv").open(encoding="utf-8") as file:
            rows = csv.DictReader(file)
            self.score = {(r["candName"], r["targName"]): float(r["ADnEV"]) for r in rows}
        self.probability = cache(self._probability)
        self.estimates = cache(self._estimates)
        self.networks = cache(self._networks)

    def _probability(self, known: Group) -> dict[Pair, float]:
        """The matcher's scores, calibrated on the pairs that the `known` people chose."""
        pairs = [pair for person in known for pair in self.pairs[person]]
        curve = IsotonicRegression(out_of_bounds="clip")
        curve.fit([self.score[pair] for pair in pairs], [pair in self.reference for pair in pairs])
        return dict(zip(self.score, curve.predict(list(self.score.values())), strict=True))

    def history(self, person: int, known: Group, calibrated: bool) -> LabelledHistory:
        score = self.probability(known) if calibrated else self.score
        others = [set(self.pairs[other]) for other in known - {person}]
        decisions = tuple(
            Evidence(
                DecisionKind.ACCEPT,
                score[choice.pair],
                confidence=choice.confidence,
                seconds=choice.seconds,
                agreeing=sum(choice.pair in other for other in others),
                others=len(others),
            )
            for choice in self.people[person]
        )
        right = tuple(pair in self.reference for pair in self.pairs[person])
        return LabelledHistory(decisions, right, len(self.reference))

    def _networks(self, known: Group, calibrated: bool, seed: int) -> list[PoWareMatch]:
        """From new and from the bundled weights, briefly and longer: too little data to choose."""
        torch.manual_seed(seed)
        histories = [self.history(person, known, calibrated) for person in sorted(known)]
        batch = [Example(encode(h.decisions), h.targets()) for h in histories]
        networks = []
        for steps in STEPS:
            for network in PoWareMatch(), load_weights((BUNDLED / WEIGHTS).read_bytes()):
                fit(network, repeat(batch, steps), steps=steps, rate=5e-3)
                networks.append(network)
        return networks

    def _estimates(self, person: int, known: Group, calibrated: bool, seed: int) -> Estimates:
        rows = torch.from_numpy(encode(self.history(person, known, calibrated).decisions))
        logits = [
            network(rows[:, None])[:, 0] for network in self.networks(known, calibrated, seed)
        ]
        return Estimates(*torch.stack(logits).sigmoid().mean(dim=0).detach().numpy().T)

    def filtered(
        self, person: int, known: Group, thresholds: Sequence[str], seed: int
    ) -> set[Pair]:
        """Filter by the scores, and the one of `thresholds`, that do best within `known`."""

        def error(calibrated: bool) -> float:
            right = {p: [pair in self.reference for pair in self.pairs[p]] for p in known}
            estimates = {p: self.estimates(p, known - {p}, calibrated, seed).right for p in known}
            return float(sum(log_loss(right[p], estimates[p]) for p in known))

        calibrated = min((False, True), key=error)

        def keep(who: int, group: Group, name: str) -> set[Pair]:
            target, dynamic = THRESHOLDS[name]
            estimates = self.estimates(who, group, calibrated, seed)
            return process(self.pairs[who], estimates, target, dynamic=dynamic)

        def merit(name: str) -> float:
            return sum(self.measures(p, keep(p, known - {p}, name))[-1] for p in known)

        return keep(person, known, max(thresholds, key=merit))

    def without_order(
        self, person: int, known: Group, calibrated: bool, model: BaseEstimator
    ) -> set[Pair]:
        def table(history: LabelledHistory) -> list[tuple[float | None, ...]]:
            return [
                (d.confidence, np.log1p(d.seconds or 0), d.agreeing / d.others, d.score)
                for d in history.decisions
            ]

        histories = [self.history(other, known, calibrated) for other in sorted(known)]
        right = np.concatenate([history.right for history in histories])
        model.fit(np.concatenate([table(history) for history in histories]), right)
        keeps = model.predict(table(self.history(person, known, calibrated)))
        last = dict(zip(self.pairs[person], keeps, strict=True))
        return {pair for pair, keep in last.items() if keep}

    def boosted(
        self, kept: set[Pair], ruled: set[Pair], rule: BoostRule = BoostRule.UNIFORM
    ) -> set[Pair]:
        rows, columns = (sorted(set(names)) for names in zip(*self.score, strict=True))
        grid = list(product(rows, columns))
        shape = len(rows), len(columns)
        scores = np.array([self.score.get(pair, 0) for pair in grid], np.float32).reshape(shape)
        masks = [np.reshape([pair in pairs for pair in grid], shape) for pairs in (kept, ruled)]
        added = boost(
            scores, masks[0], masks[1], rule, THETA if rule is BoostRule.UNIFORM else 1 - THETA
        )
        return kept | {grid[i] for i in np.flatnonzero(added)}

    def f_measure(self, match: set[Pair]) -> float:
        return 2 * len(match & self.reference) / (len(match) + len(self.reference))

    def measures(self, person: int, kept: set[Pair]) -> list[float]:
        """The filter's own precision and recall; then F, without and with recall boosting."""
        given = set(self.pairs[person])
        right = len(kept & self.reference)
        own = right / max(1, len(kept)), right / len(given & self.reference)
        return [*own, self.f_measure(kept), self.f_measure(self.boosted(kept, given))]


def filters(study: Study, person: int, seed: int) -> dict[str, set[Pair]]:
    known, given = study.everyone - {person}, set(study.pairs[person])
    stated = [(choice.pair, choice.confidence) for choice in study.people[person]]
    models = {"logistic": LogisticRegression(), "forest": RandomForestClassifier(random_state=seed)}
    return {
        "as given (target: recall)": given,
        **{
            f"raw confidence: {name}": process_unbiased(
                stated, target, len(study.reference), dynamic=dynamic
            )[0]
            for name, (target, dynamic) in THRESHOLDS.items()
        },
        **{
            f"no order: {name}, {scores} scores": study.without_order(
                person, known, scores == "calibrated", model
            )
            for (name, model), scores in product(models.items(), ("raw", "calibrated"))
        },
        **{f"PoWareMatch: {n}": study.filtered(person, known, [n], seed) for n in THRESHOLDS},
        "PoWareMatch: chosen": study.filtered(person, known, list(THRESHOLDS), seed),
        "a perfect filter": given & study.reference,
    }


def main() -> None:
    torch.set_num_threads(1)
    study = Study(Path(os.environ["OMOPMAP_DATA"]) / "powarematch")
    runs = [(p, filters(study, p, seed)) for seed in SEEDS for p in sorted(study.everyone)]
    print("| filter | its precision | its recall | F | F, boosted | range over seeds |")
    print("|---|---|---|---|---|---|")
    for name in runs[0][1]:
        table = np.array([study.measures(person, kept[name]) for person, kept in runs])
        by_seed = table[:, -1].reshape(len(SEEDS), -1).mean(axis=1)
        cells = " | ".join(f"{value:.3f}" for value in table.mean(axis=0))
        print(f"| {name} | {cells} | {by_seed.min():.3f} to {by_seed.max():.3f} |")
    print(f"\nThe matcher alone: F {study.f_measure(study.boosted(set(), set())):.3f}")
    for rule in BoostRule:
        matches = (
            study.boosted(k["PoWareMatch: chosen"], set(study.pairs[p]), rule) for p, k in runs
        )
        print(f"Chosen, boosted by {rule}: F {np.mean(list(map(study.f_measure, matches))):.3f}")


if __name__ == "__main__":
    main()
