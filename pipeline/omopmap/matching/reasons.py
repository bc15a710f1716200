"""Why the matcher offers a candidate, in a steward's words.

Each clause reports something that the network, the structure stage or live learning weighed.
"""

from omopmap.matching.cues import Cue, cue_of
from omopmap.matching.known import Known
from omopmap.matching.language_model.wording import opinion_clauses
from omopmap.matching.live import LiveScores
from omopmap.matching.roles import ROLES, role_of

_CLEAR, _FAINT = 0.0, -2.5
"""The lowest role logits at which a reason says "Reads as" and "Could be"."""
_MOST_WORDS = 2


def _key(scores: LiveScores, column: int, cue: Cue) -> list[str]:
    own, tables = scores.dictionary.columns[column], len(scores.dictionary.tables)
    clauses = [f"its being in {cue.tables} of {tables} tables"] * (cue.tables > 1)
    if cue.home == own.table:
        return ["its being the table's key", *clauses]
    verb = "declared" if own.references else "apparent"
    return [f"its {verb} link to {cue.home}"] * bool(cue.home) + clauses


def _in_prose(items: list[str]) -> str:
    """The items as a sentence lists them.

    >>> _in_prose(["a"]), _in_prose(["a", "b"]), _in_prose(["a", "b", "c"])
    ('a', 'a and b', 'a, b and c')
    """
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def _role(scores: LiveScores, column: int, field: int) -> str:
    role = role_of(scores.cdm.fields[field])
    strength = scores.roles.item(column, role)
    if strength < _FAINT:
        return "Little in its wording fits"
    cue = cue_of(scores, column, role)
    words = [word for word in cue.words if len(word) > 1 or not word.isascii()]  # Not hba1c's c.
    causes = [f"“{word}”" for word in words[:_MOST_WORDS]] + _key(scores, column, cue)
    verb = "Reads as" if strength >= _CLEAR else "Could be"
    return f"{verb}: {ROLES[role]}" + f", from {_in_prose(causes)}" * bool(causes)


def _table(scores: LiveScores, column: int, field: int) -> str:
    name = scores.cdm.fields[field].table
    at = scores.dictionary.table_of[column], scores.cdm.table_of[field]
    if scores.habits.fed.item(at):
        if (feeder := scores.habits.feeder(*at)) is not None:
            return f"its table feeds {name}, as {scores.dictionary.columns[feeder].name} does"
        return f"its table is known to feed {name}"
    chance = scores.feeds.item(at)
    verb = (
        "likely feeds" if chance >= 0.5 else "may feed" if chance >= 0.15 else "is unlikely to feed"
    )
    return f"its table {verb} {name}"


def reason(scores: LiveScores, known: Known, column: int, field: int) -> str:
    if column in known.columns:
        return "Chosen in review." if field in known.columns[column] else "Not chosen in review."
    clauses = [_role(scores, column, field), _table(scores, column, field)]
    clauses += opinion_clauses(scores, column, field)
    if known.columns and (precedent := scores.habits.precedent(column, field)) is not None:
        other = scores.dictionary.columns[precedent]
        clauses.append(f"{other.table}.{other.name} was mapped this way")
    return "; ".join(clauses) + "."
