"""How well a draft's precision and F-measure can be estimated before it is signed.

    OMOPMAP_DATA=DIR python benchmarks/calibrator_drafts.py [--seed N]

An estimator is informative for a measure only if all of these hold. They were fixed before any
result was seen.

1. On each set of simulated drafts, its mean absolute error is at most 0.8 of the best constant's.
   That constant is the set's own median, which no estimator could know.
2. On each of those sets, its error is below that of every plain baseline.
3. On the five people's histories, its error is below that of the best constant for the training
   simulation, which is all that the bundled calibrator has seen.

The estimators were designed on seed 0, without the people. The regression is fitted on the drafts
of the other kind of scores and, for the people, on all drafts.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import typer
from calibrator_histories import Study
from calibrator_stewards import HABITS, Cards, Setting, dirichlet_cards, matcher_cards, work
from numpy.random import Generator
from sklearn.linear_model import Ridge

from omopmap.matching.calibrator import BUNDLED, Calibrator, DecisionKind, Evidence
from omopmap.training.stewards.histories import LabelledHistory
from omopmap.training.stewards.simulation import population
from omopmap_models.powarematch.runtime import GRAPH, Runtime

DRAFTS = 400
AUTO = 0.965
LEAD = 0.95
"""How often the lead who settles the disputes is right."""
OVERLOOKED = 0.3
"""The assumed share of wrong proposals that get through a table screen."""
CONSTANT = "baseline: a constant"
CALIBRATOR, NETWORK = Calibrator(), Runtime((BUNDLED / GRAPH).read_bytes())


@dataclass(frozen=True)
class Settled:
    """A pair of a draft. It has no `probability` or `precision` unless a person judged it."""

    right: bool
    score: float
    bulk: bool = False
    confidence: float | None = None
    probability: float | None = None
    precision: float | None = None
    """The `P` head at the end of its steward's history."""


@dataclass
class Trial:
    """A draft whose right mapping is known."""

    reference: int
    missing: float
    """How many pairs the matcher expects of the open columns."""
    pairs: list[Settled] = field(default_factory=list)
    heads: tuple[float, float] = (1, 1)
    """`P` and `F` at the end of the steward's history."""

    def add(self, history: LabelledHistory, skipped: Sequence[bool] | None = None) -> np.ndarray:
        """Add a history's accepted pairs, but for those `skipped`. Return its last `P` and `F`."""
        heads = NETWORK.estimate(history.decisions)
        self.pairs += [
            Settled(bool(right), d.score, False, d.confidence, heads.right[t], heads.precision[-1])
            for t, (d, right) in enumerate(zip(history.decisions, history.right, strict=True))
            if d.verdict is DecisionKind.ACCEPT and not (skipped is not None and skipped[t])
        ]
        return np.r_[heads.precision[-1], heads.f_measure[-1]]

    @property
    def truth(self) -> tuple[float, float]:
        hits = sum(pair.right for pair in self.pairs)
        return hits / len(self.pairs), 2 * hits / (len(self.pairs) + self.reference)

    def counted(self, chance: Callable[[Settled], float]) -> tuple[float, float]:
        """The expected precision and F-measure, given each pair's chance of being right."""
        hits, size = sum(map(chance, self.pairs)), len(self.pairs)
        return hits / size, 2 * hits / (2 * size + self.missing)


def simulate(cards: Cards, screens: bool, rng: Generator) -> Trial:
    """A steward reviews all or part of a source, and a lead settles what the calibrator doubts.

    On table screens, a steward corrects most wrong proposals and accepts the rest in bulk.
    """
    probability, truth = cards
    count, accuracy = len(truth), rng.uniform(0.65, 0.99)
    proposed = (probability >= 0.5) | (probability == probability.max(axis=1, keepdims=True))
    auto = probability.max(axis=1) >= AUTO
    left = ~auto & (rng.random(count) > rng.choice([1, rng.uniform(0.3, 1)]))
    on_screen = ~auto & ~left & (rng.random(count) < screens * rng.uniform(0.5, 1))
    overlooked = rng.random(count) < min(1, (1 - accuracy) * rng.uniform(1, 3))
    bulk = on_screen & ((proposed == truth).all(axis=1) | overlooked)
    auto[0] = left[0] = bulk[0] = False  # A history needs one judgement.
    trial = Trial(int(truth[:, :-1].sum()), float(probability[left, :-1].sum()))
    for t, j in zip(*np.nonzero(proposed[:, :-1] & (auto | bulk)[:, None]), strict=True):
        trial.pairs.append(Settled(truth[t, j], probability[t, j], bulk[t]))
    judged = np.flatnonzero(~(auto | left | bulk))
    setting = Setting("", confidence=rng.random() < 0.5, checks=rng.choice([0, 0.1]))

    def answer(rows: np.ndarray, accuracy: float) -> LabelledHistory:
        habit = rng.choice(list(HABITS))
        with np.errstate(invalid="ignore"):  # A short history may have no error.
            return work((probability[rows], truth[rows]), habit, accuracy, setting, rng)

    history, card_of = _in_context(answer(judged, accuracy), judged, probability, bulk)
    disputed = np.unique(card_of[CALIBRATOR.judge(history.decisions).disputed & ~bulk[card_of]])
    if len(disputed) < 2:
        disputed = disputed[:0]
    trial.heads = trial.add(history, np.isin(card_of, disputed) | bulk[card_of])
    if len(disputed):
        trial.add(answer(disputed, LEAD))
    return trial


def _in_context(
    history: LabelledHistory, judged: np.ndarray, probability: np.ndarray, bulk: np.ndarray
) -> tuple[LabelledHistory, np.ndarray]:
    """The history of the `judged` cards among those accepted in bulk, and each decision's card."""
    cards = judged[np.cumsum([not decision.further for decision in history.decisions]) - 1]
    rows = list(zip(cards, history.decisions, history.right, strict=True))
    for t in np.flatnonzero(bulk):
        nothing = probability[t].argmax() == probability.shape[1] - 1
        kind = DecisionKind.NO_MATCH if nothing else DecisionKind.ACCEPT
        rows.append((t, Evidence(kind, *np.sort(probability[t])[:-3:-1]), None))
    cards, decisions, right = zip(*sorted(rows, key=lambda row: row[0]), strict=True)
    return LabelledHistory(decisions, right), np.array(cards)


def people(folder: Path) -> Iterator[Trial]:
    """Each person's pairs as a draft, with the matcher's scores calibrated on the other four."""
    study = Study(folder)
    for person in study.everyone:
        chosen = study.pairs[person]
        trial = Trial(len(study.reference), len(study.boosted(set(), set(chosen))))
        revised = [pair in chosen[t + 1 :] for t, pair in enumerate(chosen)]
        trial.heads = trial.add(study.history(person, study.everyone - {person}, True), revised)
        yield trial


def _unjudged(pair: Settled) -> float:
    """The matcher's probability, raised for a pair that a steward saw and did not correct."""
    return pair.score / (pair.score + OVERLOOKED * (1 - pair.score)) if pair.bulk else pair.score


def _with_p(trial: Trial) -> tuple[float, float]:
    return trial.counted(lambda pair: pair.precision or _unjudged(pair))


def _with_pr(trial: Trial) -> tuple[float, float]:
    return trial.counted(lambda pair: pair.probability or _unjudged(pair))


def _features(trials: Sequence[Trial]) -> list[list[float]]:
    def own(trial: Trial) -> list[float]:
        bulk, complete = np.mean([p.bulk for p in trial.pairs]), trial.counted(lambda _: 1)[1]
        return [*trial.heads, *_with_p(trial), *_with_pr(trial), bulk, complete]

    return list(map(own, trials))


def errors(
    trials: Sequence[Trial], others: Sequence[Trial], constant: np.ndarray | None = None
) -> dict[str, np.ndarray]:
    """Each estimator's absolute errors: (drafts, 2). The regression is fitted on `others`."""
    truth = np.array([trial.truth for trial in trials])
    usual = np.median(truth, axis=0) if constant is None else constant
    regression = Ridge(0.1).fit(_features(others), [trial.truth for trial in others])
    estimates = {
        CONSTANT: usual,
        "baseline: a constant precision, with counts": [
            trial.counted(lambda _: usual[0]) for trial in trials
        ],
        "baseline: the matcher's probabilities": [t.counted(lambda p: p.score) for t in trials],
        "baseline: stated confidence": [
            trial.counted(lambda p: p.confidence or _unjudged(p)) for trial in trials
        ],
        "the heads `P` and `F`": [trial.heads for trial in trials],
        "`P`, with counts": list(map(_with_p, trials)),
        "`Pr`, with counts": list(map(_with_pr, trials)),
        "a regression on all three": regression.predict(_features(trials)).clip(0, 1),
    }
    return {name: abs(np.array(each) - truth) for name, each in estimates.items()}


def informative(name: str, sets: dict[str, dict[str, float]]) -> bool:
    """Apply the criterion to an estimator, given every estimator's mean error on each set."""
    *simulated, human = sets.values()
    return human[name] < human[CONSTANT] and all(
        own[name] <= 0.8 * own[CONSTANT]
        and all(own[name] < error for other, error in own.items() if other.startswith("baseline"))
        for own in simulated
    )


def main(seed: int = 2027) -> None:
    data, rng = Path(os.environ["OMOPMAP_DATA"]), np.random.default_rng(seed)
    deals = {"simulated": dirichlet_cards, "real": matcher_cards(data / "corpus")}
    drafts = {
        (scores, way): [
            simulate(deal(size, rng), way == "screens", rng)
            for size in rng.integers(100, 500, DRAFTS)
        ]
        for scores, deal in deals.items()
        for way in ("cards", "screens")
    }

    def apart_from(scores: str) -> list[Trial]:
        return [trial for (kind, _), own in drafts.items() if kind != scores for trial in own]

    sets = {f"{s} scores, {way}": errors(own, apart_from(s)) for (s, way), own in drafts.items()}
    trained = np.median([history.targets()[-1, 1:] for history in population(500, rng)], axis=0)
    sets["five people"] = errors(list(people(data / "powarematch")), apart_from(""), trained)
    for m, measure in enumerate(("precision", "F-measure")):
        means = {s: {name: e[:, m].mean() for name, e in own.items()} for s, own in sets.items()}
        print(f"\n| error in {measure} |", *(f"{name} |" for name in sets), "informative |")
        print("|---" * (len(sets) + 2) + "|")
        for name in means["five people"]:
            verdict = "" if "baseline" in name else "yes" if informative(name, means) else "no"
            print(f"| {name} |", *(f"{own[name]:.3f} |" for own in means.values()), f"{verdict} |")


if __name__ == "__main__":
    typer.run(main)
