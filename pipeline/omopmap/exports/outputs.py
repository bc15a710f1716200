"""The files that `omopmap suggest` and the mapping DAG write."""

from omopmap.exports.candidates import best_candidates
from omopmap.exports.delimited import PAIR_COLUMNS, decimal, delimited, mapping_csv
from omopmap.exports.pages.report import report
from omopmap.exports.specification import Specification
from omopmap.matching.suggestion import Suggestion

CANDIDATES, MAPPING, REPORT = "candidates.csv", "mapping.csv", "report.html"
CANDIDATES_HEADER = (*PAIR_COLUMNS, "rank", "probability", "reason")


def render_outputs(name: str, suggestion: Suggestion, top: int = 10) -> dict[str, bytes]:
    """Each file's name and content, with the best `top` candidates of every column."""
    dictionary, cdm = suggestion.scores.dictionary, suggestion.scores.cdm
    queued = [dictionary.columns[i].key for i in suggestion.queue]
    specification = Specification(name, dictionary, cdm, suggestion.mapping, open=queued)
    candidates = best_candidates(suggestion, top)
    columns = [(column.table, column.name) for column in dictionary.columns]
    fields = [(field.table, field.name) for field in cdm.fields]
    ranked = (
        (*column, *fields[field], str(rank), decimal(probability), reason)
        for column, best in zip(columns, candidates, strict=True)
        for rank, (field, probability, reason) in enumerate(best, 1)
    )
    return {
        CANDIDATES: delimited(CANDIDATES_HEADER, ranked),
        MAPPING: mapping_csv(suggestion.mapping),
        "queue.csv": delimited(PAIR_COLUMNS[:2], (columns[i] for i in suggestion.queue)),
        REPORT: report(specification, suggestion, candidates),
    }
