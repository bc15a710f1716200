"""`report.html`: what the matcher proposes for a source, and what is still missing."""

from collections.abc import Sequence

from omopmap.exports.candidates import RankedField
from omopmap.exports.pages.rendering import render
from omopmap.exports.specification import Specification, grouped
from omopmap.exports.wording import percent
from omopmap.matching.suggestion import Suggestion


def report(
    specification: Specification,
    suggestion: Suggestion,
    candidates: Sequence[Sequence[RankedField]],
) -> bytes:
    """Render the report. Candidates are embedded as data, and drawn when a column is opened.

    That data holds each field and each distinct reason once, which keeps the page small. It leaves
    out the pairs that people have ruled out.
    """
    reasons: dict[str, int] = {}
    ranked = [
        [(j, percent(p), reasons.setdefault(why, len(reasons))) for j, p, why in best if p > 0]
        for best in candidates
    ]
    fields = [(f"{f.table}.{f.name}", f.description) for f in specification.cdm.fields]
    by_table = grouped(specification.arrows, lambda pair: specification.column(pair).table)
    return render(
        "report.html",
        specification,
        model=suggestion.scores.model,
        language_model=suggestion.scores.consultation,
        queue=suggestion.queue,
        queued=set(suggestion.queue),
        feeds={
            table: dict.fromkeys(pair.target_table for pair in pairs)
            for table, pairs in by_table.items()
        },
        data={"fields": fields, "reasons": list(reasons), "candidates": ranked},
    )
