"""Guessing whole answers for a table's columns, once its CDM tables are known.

The columns are guessed from the top, each as if the guesses above it were right. So a steward who
corrects one changes only the guesses below it. An answer is built a field at a time, until a small
network prefers to stop. `python -m omopmap.training.guessing` fits that network.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from omopmap.matching.arrays import Ints, numbered
from omopmap.matching.guessing.features import TableEvidence
from omopmap.matching.known import Known
from omopmap.matching.perceptron import Perceptron
from omopmap.matching.scores import Floats, Scores
from omopmap.schema.events import part

BUNDLED_GUESSER = Path(__file__).with_name("weights.json")
BASE_LOGIT = -4.0
"""Added to each field's logit. Stopping has the logit 0."""

_MOST_FIELDS = 24
_NOTHING_DISCOUNT = 0.6
"""Fields are guessed if at least this likely, relative to "nothing". Chosen on validation."""


@dataclass(frozen=True, slots=True)
class Guess:
    """The likeliest whole answer for a column."""

    fields: frozenset[int]
    """Empty for "maps to nothing"."""
    probability: float
    """That exactly these fields are its answer, if the guesses above it are right."""


@cache
def load_guesser() -> Perceptron:
    """The bundled network."""
    return Perceptron.parse(json.loads(BUNDLED_GUESSER.read_text()))


def guess_answers(
    scores: Scores,
    known: Known,
    columns: Sequence[int],
    network: Perceptron | None = None,
    *,
    by_domain: bool = False,
) -> list[Guess]:
    """Guess the answers of one table's open `columns`, from the matcher's own `scores`.

    If the code's domain chooses the event table, a field and its counterparts are one choice.
    """
    if not columns:
        return []
    evidence, guesses = TableEvidence(scores, known, columns), []
    fields = [scores.cdm.fields[j] for j in evidence.fields]
    choices = numbered([(by_domain and part(field)) or ".".join(field.key) for field in fields])
    for i in columns:
        ruled_out = [j for column, j in known.rejected if column == i]
        guesses.append(_guess(evidence, network or load_guesser(), ruled_out, choices))
        evidence.learn([guesses[-1].fields])
    return guesses


def _guess(
    evidence: TableEvidence, network: Perceptron, ruled_out: list[int], choices: Ints
) -> Guess:
    """Build one answer. Fields with the same number in `choices` are taken together."""

    def odds_after(chosen: list[int]) -> Floats:
        """Each choice's odds of coming next, against stopping."""
        logits = network.apply(evidence.features(chosen)) + BASE_LOGIT
        barred = np.isin(evidence.fields, chosen + ruled_out)
        odds = np.where(barred, 0, np.exp(logits.clip(max=30)))
        return np.bincount(choices, odds).astype(np.float32)

    chosen: list[int] = []
    odds, probability = odds_after(chosen), 1.0
    nothing = Guess(frozenset(), 1 / (1 + float(odds.sum())))
    while odds.max(initial=0) > (1 if chosen else _NOTHING_DISCOUNT) and len(chosen) < _MOST_FIELDS:
        probability *= float(odds.max() / (1 + odds.sum()))
        chosen += [
            j for j in evidence.fields[choices == odds.argmax()].tolist() if j not in ruled_out
        ]
        odds = odds_after(chosen)
    probability /= 1 + float(odds.sum())
    likelier = chosen and probability >= _NOTHING_DISCOUNT * nothing.probability
    return Guess(frozenset(chosen), probability) if likelier else nothing
