"""Why the matcher offers a candidate, in a steward's words."""

from omopmap.matching.known import Known
from omopmap.matching.roles import ROLES, role_of
from omopmap.matching.scores import Scores


def reason(scores: Scores, known: Known, column: int, field: int) -> str:
    """One short sentence from the evidence behind a pair of re-ranked `scores`."""
    target = scores.cdm.fields[field]
    role = role_of(target)
    feeds = scores.feeds[scores.dictionary.table_of[column], scores.cdm.table_of[field]]
    return (
        f"Reads as {ROLES[role]} ({scores.roles[column, role]:.0%}); "
        f"its table feeds {target.table} ({feeds:.0%})."
    )
