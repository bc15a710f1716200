"""Simulated stewards: of varied skill, overconfident, tiring, and following the suggestion."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from omopmap.training.stewards.cards import Cards, deal, pick
from omopmap.training.stewards.histories import LabelledHistory
from omopmap_models.powarematch.features import DecisionKind, Evidence


@dataclass(frozen=True, slots=True)
class SimulatedSteward:
    accuracy: float
    """The share of cards that they answer rightly. The next five attributes place the errors."""
    tiring: float = 0
    """The log of how much likelier an error is on the last card than on the first."""
    struggling: float = 0
    """The log of how much likelier an error is when the matcher is clueless than when sure."""
    following: float = 0
    """From 0 to 1: how prone they are to accept the matcher's top answer when it is wrong."""
    deferring: float = 0
    """How fast errors grow likelier as the matcher's score for the right answer falls."""
    plausibility: float = 1
    """Other wrong answers are drawn in proportion to the matcher's probabilities to this power."""
    usual_confidence: float = 0.85
    """The confidence that they state on average, whatever their accuracy."""
    insight: float = 0
    """How much less sure they feel when wrong, in standard deviations."""
    states_confidence: float = 1
    """The share of cards on which they state a confidence."""
    usual_seconds: float = 12
    hesitation: float = 0
    """How much longer they take when wrong, in standard deviations; the hasty take less."""
    rejects: float = 0
    """How often they explicitly reject the top answer before taking another."""
    checked: float = 0
    """The share of their cards that are check questions."""
    shared: float = 0
    """The share of their cards that a second steward answers too."""

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        """A random steward. Half get no check questions, and half share no card with another."""

        def sometimes(low: float, high: float) -> float:
            return rng.uniform(low, high) if rng.random() < 0.5 else 0

        return cls(
            accuracy=1 - float(np.exp(rng.uniform(np.log(0.02), np.log(0.45)))),
            tiring=sometimes(0, 1.5),
            struggling=sometimes(0, 2),
            following=sometimes(0, 1) ** 2,
            deferring=sometimes(0, 1.5),
            plausibility=rng.uniform(0.4, 1.6),
            usual_confidence=rng.uniform(0.6, 0.97),
            insight=rng.uniform(0, 1.1),
            states_confidence=float(np.clip(rng.uniform(-0.6, 2), 0, 1)),
            usual_seconds=rng.lognormal(2.3, 0.7),
            hesitation=rng.normal(0.15, 0.35),
            rejects=sometimes(0, 0.6),
            checked=sometimes(0, 0.15),
            shared=sometimes(0, 1) ** 2,
        )

    def answer(self, cards: Cards, rng: np.random.Generator) -> NDArray[np.intp]:
        """The rank of the answer that they take on each card."""
        count, misled = len(cards.truth), cards.truth != 0
        risk = (1 + 6 * self.following * misled) * np.exp(
            self.tiring * np.arange(count) / count - self.struggling * cards.probability[:, 0]
        )
        risk /= (cards.probability[np.arange(count), cards.truth] + 0.01) ** self.deferring
        # Sample the cards with errors without replacement, weighted by `risk`: draw an exponential
        # time for each card, and take the earliest.
        finish = np.argsort(np.argsort(rng.exponential(size=count) / risk))
        errs = finish < rng.binomial(count, 1 - self.accuracy)
        lures = cards.probability**self.plausibility
        lures[np.arange(count), cards.truth] = 0
        error = np.where(misled & (rng.random(count) < self.following), 0, pick(lures, rng))
        return np.where(errs, error, cards.truth)

    def confidences(self, right: NDArray[np.bool_], rng: np.random.Generator) -> list[float | None]:
        """The confidence that they state on each card, if any, rounded to their own scale."""
        feeling = rng.normal(size=len(right)) + self.insight * (right - right.mean())
        levels = rng.choice([3, 4, 5, 10, 100])
        stated = np.round((self.usual_confidence + rng.uniform(0.05, 0.25) * feeling) * levels)
        given = rng.random(len(right)) < self.states_confidence
        values = (stated / levels).clip(0, 1).tolist()
        return [value if gives else None for value, gives in zip(values, given, strict=True)]


def simulate(steward: SimulatedSteward, count: int, rng: np.random.Generator) -> LabelledHistory:
    """Simulate a steward's history on a new source of `count` cards, with every outcome known."""
    cards = deal(count, rng)
    taken = steward.answer(cards, rng)
    right = taken == cards.truth
    colleague = SimulatedSteward.draw(rng).answer(cards, rng)
    confidences = steward.confidences(right, rng)
    effort = rng.normal(size=count) + steward.hesitation * ~right + rng.uniform(0, 1) * (taken > 0)
    seconds = steward.usual_seconds * np.exp(rng.uniform(0.4, 1) * effort)
    timed = rng.random(count) < rng.choice([0, 0.8, 1, 1, 1, 1])
    shared, checked = rng.random((2, count)) < [[steward.shared], [steward.checked]]
    paired = (rng.random(count) < cards.companion) & (cards.truth != cards.nothing)
    outcomes: list[tuple[Evidence, bool]] = []
    for t, rank in enumerate(taken):
        answer = Evidence(
            DecisionKind.NO_MATCH if rank == cards.nothing[t] else DecisionKind.ACCEPT,
            score=cards.probability[t, rank],
            rival=cards.probability[t, 0 if rank else 1],
            confidence=confidences[t],
            seconds=seconds[t] if timed[t] else None,
            agreeing=int(shared[t] and colleague[t] == rank),
            others=int(shared[t]),
            check=bool(right[t]) if checked[t] else None,
        )
        if rank and cards.nothing[t] and rng.random() < steward.rejects:
            rejection = _rejection(answer, cards.probability[t, 0], bool(colleague[t]))
            outcomes.append((rejection, bool(cards.truth[t])))
        outcomes.append((answer, bool(right[t])))
        if paired[t] and answer.verdict is DecisionKind.ACCEPT:
            second = replace(answer, score=answer.score * cards.companion[t], further=True)
            outcomes.append((second, bool(right[t])))
    decisions, rights = zip(*outcomes, strict=True)
    # The rest of the source was other stewards' work.
    pairs = (np.sum(cards.truth != cards.nothing) + paired.sum()) * rng.uniform(1, 1.5)
    return LabelledHistory(decisions, rights, round(pairs))


def _rejection(answer: Evidence, favourite: float, colleague_agrees: bool) -> Evidence:
    agreeing = answer.others * colleague_agrees
    return replace(
        answer,
        verdict=DecisionKind.REJECT,
        score=favourite,
        rival=None,
        agreeing=agreeing,
        check=None,
    )


def population(size: int, rng: np.random.Generator) -> Iterator[LabelledHistory]:
    """The histories of `size` drawn stewards, from a few cards long to several hundred."""
    for _ in range(size):
        count = 1 + int(600 * rng.random() ** 2)
        yield simulate(SimulatedSteward.draw(rng), count, rng)
