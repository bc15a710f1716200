"""Scores with a language model's answers in them, and the version that they are stored under.

That version is the matcher's, a `+`, the language model's, a `.` and a hash of the answers. It
ends in `.partial` while some request has no answer.
"""

from dataclasses import replace

from omopmap.hashing import digest
from omopmap.matching.language_model.combining import AnswerGrid, fitted_combiner
from omopmap.matching.language_model.server import LanguageModel
from omopmap.matching.scores import Scores
from omopmap.schema.consultation import PARTIAL, Consultation


def consult(scores: Scores, model: LanguageModel | None, *, unattended: bool = False) -> Scores:
    """Combine `scores` with the model's answers. With no model, return them as they are.

    A failure of the model raises nothing: the result's `consultation` says what went wrong.
    """
    if model is None:
        return scores
    # Imported here so that a run with no language model loads no HTTP library.
    from omopmap.matching.language_model.asking import Interview

    interview = Interview(model, scores, unattended=unattended)
    answers = interview.ask(interview.prompts)
    grid = AnswerGrid(scores, answers)
    weight = grid.weight(interview.check_score) if answers else 0
    problems = tuple(sorted(interview.problems))
    record = Consultation(model.name, len(scores.nothing), len(answers), weight, problems)
    content = digest(record, answers)[:8] + (PARTIAL if problems else "")
    version = f"{scores_version(scores.model, model)}.{content}"
    combined = fitted_combiner().combine(grid, weight)
    return replace(combined, model=version, consultation=record)


def scores_version(matcher: str, model: LanguageModel | None) -> str:
    """An id of what makes the scores: the matcher's version, with the language model's if any."""
    return f"{matcher}+{digest(model.version, fitted_combiner())[:8]}" if model else matcher


def is_current(stored: str, wanted: str) -> bool:
    """Whether scores `stored` under that version are all that the `scores_version` would give.

    >>> [is_current(stored, "a1+b2") for stored in ("a1+b2.c3", "a1+b2.c3.partial", "a1")]
    [True, False, False]
    """
    return stored.rsplit(".", 1)[0] == wanted
