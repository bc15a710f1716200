"""What a candidate's reason says of a language model's answer. The words are ours, not its."""

from omopmap.matching.scores import Scores

_LIKELY, _POSSIBLE = 50, 15


def opinion_clauses(scores: Scores, column: int, field: int) -> list[str]:
    """A clause on the language model's view of the pair, or none if it gave no view."""
    if column not in scores.opinions:
        return []
    if not scores.opinions[column]:
        return ["the language model finds that the column maps to nothing"]
    chance = scores.opinions[column].get(field, 0)
    if not chance:
        return ["the language model did not name it"]
    word = "likely" if chance >= _LIKELY else "possible" if chance >= _POSSIBLE else "unlikely"
    return [f"the language model finds it {word}"]
