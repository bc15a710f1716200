"""Finding a meaning or a single field for a column: by words, or by browsing a CDM table."""

from omopmap.review.actions import check
from omopmap.review.answers import given_answer
from omopmap.review.cards import alike
from omopmap.review.lines import CardLine, LineMaker
from omopmap.review.state import Review
from omopmap.schema.decision import Scope
from omopmap.schema.events import counterparts
from omopmap.schema.meanings import Meaning

MOST_FOUND = 12


def search_lines(
    review: Review, column: int, text: str, *, by_domain: bool = False, blind: bool = False
) -> list[CardLine]:
    """The meanings that have all the words of `text` in their label, or in one of their fields.

    Names come before descriptions. A field typed as `table.field` is ticked without its companions.
    """
    maker, cdm = _maker(review, column, by_domain, blind), review.cdm
    words, row = text.casefold().split(), maker.scores.probability[column]
    found: list[tuple[bool, bool, float, int]] = []
    for j, field in enumerate(cdm.fields):
        label, name = review.meanings.of(j, by_domain).label.casefold(), ".".join(field.key)
        if words == [name]:
            single = (by_domain and counterparts([j], cdm)) or [j]
            return [maker.unticked(review.meanings.of(j, by_domain), single)]
        names = f"{label} {name} {review.meanings.of(j).label.casefold()}"
        if all(word in f"{names} {field.description.casefold()}" for word in words):
            exact = words in ([field.name], label.split(), label.split()[1:])
            found.append((not exact, not all(word in names for word in words), -row[j], j))
    best = dict.fromkeys(review.meanings.of(j, by_domain) for *_, j in sorted(found))
    return [maker.unticked(meaning) for meaning in list(best)[:MOST_FOUND]]


def browse_lines(
    review: Review, column: int, cdm_table: int, *, by_domain: bool = False, blind: bool = False
) -> list[CardLine]:
    """Every meaning that has a field in a CDM table, in the CDM's order."""
    maker, table_of = _maker(review, column, by_domain, blind), review.cdm.table_of
    fields = [j for j, t in enumerate(table_of) if t == cdm_table]
    found: dict[Meaning, list[int]] = {}
    for j in fields:
        found.setdefault(review.meanings.of(j, by_domain), []).append(j)
    return [maker.unticked(meaning, own if meaning.link else ()) for meaning, own in found.items()]


def _maker(review: Review, column: int, by_domain: bool, blind: bool) -> LineMaker:
    check(review, Scope.COLUMN, [column])
    columns = alike(review, column)
    answer = None if blind else given_answer(review, column)
    targets = [*answer.targets] if answer else []
    scores, known = review.unanswered(columns)
    return LineMaker(review, scores, known, column, len(columns) > 1, targets, by_domain)
