"""The files that `omopmap codes` writes."""

from collections.abc import Iterable, Sequence

from omopmap.exports.delimited import decimal, delimited
from omopmap.exports.outputs import CANDIDATES
from omopmap.exports.values import usagi_csv, values_csv
from omopmap.schema.values import ValueRow

VALUES, USAGI = "values.csv", "usagi.csv"
CONCEPT_CANDIDATES_HEADER = (
    *("code", "concept_id", "rank", "probability", "concept_name", "domain_id", "vocabulary_id"),
    *("concept_class_id", "name", "reason"),
)

CandidateRow = tuple[str, int, int, float, str, str, str, str, str, str]


def render_code_files(
    candidates: Iterable[CandidateRow], rows: Sequence[ValueRow]
) -> dict[str, bytes]:
    """The ranked candidates, and the answers with the best guesses in two formats."""
    lines = (
        (code, str(concept), str(rank), decimal(probability), *texts)
        for code, concept, rank, probability, *texts in candidates
    )
    return {
        CANDIDATES: delimited(CONCEPT_CANDIDATES_HEADER, lines),
        VALUES: values_csv(rows),
        USAGI: usagi_csv(rows),
    }
