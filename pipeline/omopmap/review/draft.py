"""The draft mapping: its pairs and value maps, its counts, and its ETL plan."""

from weakref import WeakKeyDictionary

from omopmap.etl.planning import Plan, plan
from omopmap.review.codes.lists import code_lists
from omopmap.review.codes.states import code_tally
from omopmap.review.codes.values import value_rows
from omopmap.review.pairs import all_pairs, column_pairs
from omopmap.review.state import Review
from omopmap.schema.release import Draft, Progress
from omopmap.schema.values import value_maps

_cached_plans: WeakKeyDictionary[Review, Plan] = WeakKeyDictionary()


def build_draft(review: Review) -> Draft:
    """The draft as of this review. Decisions that are not assessed yet have no probability."""
    ledger, columns = review.ledger, review.dictionary.columns
    by_column = column_pairs(review)
    pairs, blockers = tuple(all_pairs(review)), plan_of(review).blockers
    waiting = {*review.queue, *(i for i, own in enumerate(by_column) if not own)}
    unsettled = waiting | ledger.disputed
    settled = [pair for pair in pairs if pair.settled]
    codes = code_tally(review)
    progress = Progress(
        columns=len(columns),
        reviewed=len(ledger.known.columns),
        auto=len(columns) - len(ledger.known.columns) - len(unsettled),
        disputed=len(ledger.disputed),
        open=len(waiting),
        unmapped=sum(not pair.target_table for pair in settled),
        disputes=ledger.disputes,
        obstacles=len(blockers),
        codes=codes.codes,
        codes_reviewed=codes.reviewed,
        codes_disputed=codes.disputed,
    )
    return Draft(
        review.source.name,
        ledger.items.version.number,
        review.dictionary.digest,
        review.cdm.version,
        review.scores.model,
        len(ledger.decisions),
        pairs,
        tuple((columns[i].table, columns[i].name) for i in sorted(unsettled)),
        progress,
        tuple(map(str, blockers)),
        language_model=review.scores.consultation,
        values=value_rows(review),
    )


def plan_of(review: Review) -> Plan:
    """Plan the ETL of the settled pairs, with its obstacles. The plan is cached for the review."""
    if review not in _cached_plans:
        if not (values := value_maps(value_rows(review))):
            return code_lists(review).plan
        settled = (pair for pair in all_pairs(review) if pair.settled)
        _cached_plans[review] = plan(review.dictionary, review.cdm, settled, values)
    return _cached_plans[review]
