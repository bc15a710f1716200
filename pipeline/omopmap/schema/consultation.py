"""The record of what a site's language model contributed to a source's scores."""

from dataclasses import dataclass

PARTIAL = ".partial"
"""Ends the version of scores for which some request to the language model has no answer."""


@dataclass(frozen=True, slots=True)
class Consultation:
    """Which language model was asked about a source, and how much it answered.

    >>> print(Consultation("qwen3", columns=68, answered=68, weight=1.0))
    The language model qwen3 answered 68 of 68 columns.
    """

    model: str
    columns: int
    answered: int
    """How many of the columns it gave a usable answer for."""
    weight: float
    """How far its answers moved the scores, from 0 to 1."""
    problems: tuple[str, ...] = ()
    """Why some requests have no answer, a sentence each. A later run sends those again."""

    @property
    def coverage(self) -> str:
        counts = f"{self.answered:,} of {self.columns:,} columns"
        return f"The language model {self.model} answered {counts}."

    def __str__(self) -> str:
        sentences = [self.coverage]
        if self.answered and self.weight < 1:
            effect = f"count for {self.weight:.0%}" if self.weight else "were not used"
            sentences.append(f"Its answers agree too little with the matcher's, so they {effect}.")
        sentences += self.problems
        if self.answered < self.columns:
            rest = "The rest" if self.answered else "All"
            sentences.append(
                f"{rest} have the matcher's own scores until a later run asks again."
                if self.problems
                else "It skipped or garbled the rest, which have the matcher's own scores."
            )
        return " ".join(sentences)
