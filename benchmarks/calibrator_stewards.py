"""Disputes raised against simulated stewards unlike those that the calibrator was trained on.

    python benchmarks/calibrator_stewards.py [--corpus DIR]

Nothing here shares code with the training simulation: not the cards, the errors, the confidence or
the time. Each steward works alone. With `--corpus`, each takes one real validation source, and the
cards are the bundled matcher's scores on it. It ends by timing the calibrator.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import cycle, product
from pathlib import Path

import numpy as np
import typer
from numpy.random import Generator
from numpy.typing import NDArray

from omopmap.matching.calibrator import Calibrator, DecisionKind, Evidence
from omopmap.matching.matcher import Matcher
from omopmap.schema.catalogue import load_cdm
from omopmap.schema.cdm import Cdm
from omopmap.schema.meanings import meanings_of
from omopmap.training.labels import pair_labels
from omopmap.training.sources import Split, corpus_sources, split_of
from omopmap.training.stewards.histories import LabelledHistory

Grid = NDArray[np.float64]
Mask = NDArray[np.bool_]
Cards = tuple[Grid, Mask]
"""(cards, answers): probability and truth. The last answer is "maps to nothing"."""
CARDS_A_ROW = 30_000
CORRELATION = 0.25
"""Of confidence with being right, before it is cut into five steps."""
SURE = 0.8


@dataclass(frozen=True)
class Setting:
    name: str
    cards: int = 300
    confidence: bool = True
    checks: float = 0


SETTINGS = (
    Setting("300 cards"),
    Setting("no confidence", confidence=False),
    Setting("60 cards", cards=60),
    Setting("a tenth are checks", checks=0.1),
)


def dirichlet_cards(count: int, rng: Generator) -> Cards:
    """An exactly calibrated matcher, whose favourite is right half the time."""
    weights = rng.gamma(rng.choice([0.05, 0.15, 0.5], (count, 1)), size=(count, 16)) + 1e-9
    probability = weights / weights.sum(axis=1, keepdims=True)
    return probability, rng.multinomial(1, probability) > 0


def by_meaning(values: NDArray, cdm: Cdm) -> NDArray:
    """(columns, fields) to (columns, meanings): the highest value among each meaning's fields."""
    meaning = np.array([meanings_of(cdm).of(j).position for j in range(len(cdm.fields))])
    return np.transpose([values[:, meaning == m].max(axis=1) for m in np.unique(meaning)])


def matcher_cards(corpus: Path) -> Callable[[int, Generator], Cards]:
    """The bundled matcher on the validation sources. As in the app, the answers are meanings."""
    matcher, cdm, sources = Matcher(), load_cdm(), []
    for source in corpus_sources(corpus):
        if split_of(source) is Split.VALIDATION and len(source.answers) >= 100:
            scores, labels = matcher.score(source.dictionary, cdm), pair_labels(source, cdm)
            truth = np.c_[by_meaning(labels == 1, cdm), (labels == 0).all(axis=1)]
            probability = np.c_[by_meaning(scores.probability, cdm), scores.nothing]
            sources.append((probability.astype(float), truth))
    turns = cycle(sources)

    def deal(count: int, rng: Generator) -> Cards:
        probability, truth = next(turns)
        rows = rng.permutation(np.flatnonzero(truth.any(axis=1)))[:count]
        return probability[rows], truth[rows]

    return deal


def slips(cards: Cards, rng: Generator) -> tuple[Grid, NDArray[np.intp]]:
    """Errs on any card alike, with any of the three likeliest wrong answers."""
    return rng.random(len(cards[0])), _among_likeliest(cards, 3, rng)


def near_misses(cards: Cards, rng: Generator) -> tuple[Grid, NDArray[np.intp]]:
    """Errs on any card alike, always with the likeliest wrong answer."""
    return rng.random(len(cards[0])), _among_likeliest(cards, 1, rng)


def weighs(cards: Cards, rng: Generator) -> tuple[Grid, NDArray[np.intp]]:
    """Adds a noisy impression to the matcher's, and errs where a wrong answer looks far best."""
    probability, truth = cards
    appeal = np.log(probability + 1e-4) + rng.normal(0, 1.5, probability.shape)
    wrong = np.where(truth, -np.inf, appeal)
    margin = wrong.max(axis=1) - np.where(truth, appeal, -np.inf).max(axis=1)
    return margin, wrong.argmax(axis=1)


def lapses(cards: Cards, rng: Generator) -> tuple[Grid, NDArray[np.intp]]:
    """Errs in runs of a few cards, with one of the two likeliest wrong answers."""
    count = len(cards[0])
    attention = np.convolve(rng.normal(size=count + 3), np.ones(4), "valid")
    return attention, _among_likeliest(cards, 2, rng)


def _among_likeliest(cards: Cards, top: int, rng: Generator) -> NDArray[np.intp]:
    ranked = np.argsort(-np.where(cards[1], -1, cards[0]), axis=1)
    return ranked[np.arange(len(ranked)), rng.integers(top, size=len(ranked))]


HABITS = {"slips": slips, "near misses": near_misses, "lapses": lapses, "weighs": weighs}
"""Each gives a card's risk of an error, and the answer taken if there is one."""


def work(
    cards: Cards, habit: str, accuracy: float, setting: Setting, rng: Generator
) -> LabelledHistory:
    probability, truth = cards
    count, answers = len(truth), truth.shape[1]
    risk, lure = HABITS[habit](cards, rng)
    right = risk <= np.quantile(risk, accuracy)
    taken = np.where(right[:, None], truth, np.arange(answers) == lure[:, None])
    feeling = CORRELATION * (right - right.mean()) / right.std() + rng.normal(0, 0.97, count)
    confidence = 0.2 + 0.2 * np.digitize(feeling, [-2.4, -1.6, -0.7, 0.4])
    seconds = 1 + rng.gamma(2, 6, size=count)
    checked = rng.random(size=count) < setting.checks
    rival = np.where(taken, 0, probability).max(axis=1)
    decisions, outcomes = [], []
    for t in range(count):
        for n, j in enumerate(sorted(np.flatnonzero(taken[t]), key=lambda j: -probability[t, j])):
            verdict = DecisionKind.NO_MATCH if j == answers - 1 else DecisionKind.ACCEPT
            stated = confidence[t] if setting.confidence else None
            check = bool(right[t]) if checked[t] else None
            shown = probability[t, j], rival[t]
            decisions.append(
                Evidence(verdict, *shown, stated, seconds[t], check=check, further=n > 0)
            )
            outcomes.append(bool(right[t]))
    return LabelledHistory(tuple(decisions), tuple(outcomes))


def disputes(calibrator: Calibrator, histories: list[LabelledHistory]) -> dict[str, float]:
    """The share disputed of each kind of decision, check questions apart."""
    rows = [
        (right, disputed, d.overrules and not d.further, d.rival, d.confidence or 1)
        for h in histories
        for d, right, disputed in zip(
            h.decisions, h.right, calibrator.judge(h.decisions).disputed, strict=True
        )
        if d.check is None
    ]
    right, disputed, overrules, rival, confidence = np.array(rows, float).T
    kinds = {
        "right": right,
        "wrong": 1 - right,
        "overruling": right * overrules,
        "sure": right * overrules * (rival >= SURE),
    }
    shares = {kind: float(disputed @ rows / max(1, rows.sum())) for kind, rows in kinds.items()}
    return shares | {"r": np.corrcoef(confidence, right)[0, 1] if confidence.std() else 0}


def main(corpus: Path | None = None) -> None:
    calibrator, rng = Calibrator(), np.random.default_rng(2021)
    deal = matcher_cards(corpus) if corpus else dirichlet_cards
    sample = (deal(100, rng) for _ in range(50))
    hits = np.concatenate([truth[range(len(p)), p.argmax(axis=1)] for p, truth in sample])
    print(f"The favourite is right on {hits.mean():.0%} of cards.")
    print("| setting | habit | 95%: right | overruling | a sure matcher | 70%: wrong | right | r |")
    print("|---|---|---|---|---|---|---|---|")
    for setting, habit in product(SETTINGS, HABITS):
        steward = partial(work, habit=habit, setting=setting, rng=rng)
        many = range(CARDS_A_ROW // setting.cards)
        good, poor = (
            disputes(calibrator, [steward(deal(setting.cards, rng), accuracy=a) for _ in many])
            for a in (0.95, 0.7)
        )
        shares = good["right"], good["overruling"], good["sure"], poor["wrong"], poor["right"]
        cells = " | ".join(f"{share:.1%}" for share in shares)
        print(f"| {setting.name} | {habit} | {cells} | {max(good['r'], poor['r']):.2f} |")
    for count in (300, 3000, 12_000):
        history = work(dirichlet_cards(count, rng), "slips", 0.9, SETTINGS[0], rng).decisions
        calibrator.judge(history)
        start = time.process_time()
        for _ in range(20):
            calibrator.judge(history)
        print(f"Judging {count} decisions: {(time.process_time() - start) * 50:.1f} ms of CPU")


if __name__ == "__main__":
    typer.run(main)
