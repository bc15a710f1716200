"""Where in a source's pages an item is answered."""

from omopmap.review.codes.lists import code_lists
from omopmap.review.ledger.codebook import column_of
from omopmap.review.ledger.items import Item
from omopmap.review.state import Review
from omopmap.schema.decision import Scope


def address_of(review: Review, item: Item) -> str:
    """The address of the item's page, from the source's base.

    A code that is in no list, because its column is not settled, leads to that column.
    """
    scope, position = item
    if scope is Scope.FLOW:
        return f"rules/{position // len(review.cdm.tables)}"
    if scope is Scope.CODE:
        lists = code_lists(review).of_column(column_of(position))
        if not any(position in listed.codes for listed in lists):
            return f"columns/{column_of(position)}"
    return "fields" if scope is Scope.FIELD else f"{scope}s/{position}"
