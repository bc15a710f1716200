"""What the pages post, and the answers that it stands for."""

from collections.abc import Callable, Coroutine
from typing import Annotated, Any

from fastapi import Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel, BeforeValidator

from omopmap.readers.limits import COLUMNS
from omopmap.review import requests
from omopmap.review.answers import Answer
from omopmap.review.patterns.wide import Wide
from omopmap.schema.decision import Scope
from omopmap.schema.mapping import Kind
from omopmap_review.web.visitors import Visitor

_Number = Annotated[float | None, BeforeValidator(lambda text: text or None)]
_Words = BeforeValidator(lambda text: text.split() or None)


class LongForms(APIRoute):
    """Starlette stops at 1,000 form fields, and a family or a wide table can have more columns."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def read_first(request: Request) -> Response:
            await request.form(max_files=0, max_fields=3 * COLUMNS)
            return await handle(request)

        return read_first


class Action(BaseModel, frozen=True):
    ticket: str
    back: str = "next"
    """Where to go afterwards."""
    confidence: _Number = None
    seconds: _Number = None

    def by(self, visitor: Visitor) -> requests.Request:
        return requests.Request(visitor.steward, self.ticket, self.confidence, self.seconds)


class OnItems(Action, frozen=True):
    scope: Scope
    position: list[int]


class Ruling(OnItems, frozen=True):
    steward: str


class OnColumns(Action, frozen=True):
    column: list[int] = []


class Rejection(OnColumns, frozen=True):
    rejected: int
    here: str


class CardAnswer(OnColumns, frozen=True):
    field: list[int] = []
    nothing: bool = False
    by_domain: bool = False
    kind: list[Annotated[tuple[int, Kind] | None, _Words]] = []
    """Each is a field's position and a kind, where the steward changed it."""
    logic: str = ""
    shown_logic: str = ""
    group: str = ""
    shown_group: str = ""

    def answer(self) -> Answer:
        """A note or group left as shown stays as each column of a family had it."""
        if not (self.field or self.nothing):
            raise requests.ReviewError("Tick a field, or choose “maps to nothing”.")
        return Answer(
            () if self.nothing else self.field,
            dict(filter(None, self.kind)),
            None if self.logic == self.shown_logic else self.logic,
            None if self.group == self.shown_group else self.group,
            self.by_domain,
        )


class TableAnswer(OnColumns, frozen=True):
    table: int
    feed: list[int] = []
    nothing: bool = False
    by_domain: bool = False
    wide: bool = False
    into: str = ""

    def answer(self) -> tuple[list[int], bool, Wide | None]:
        """The CDM tables, whether the code's domain picks among them, and the wide columns."""
        if self.nothing:
            return [], False, None
        if not (self.feed or self.by_domain or self.wide):
            raise requests.ReviewError("Tick a CDM table, or choose “feeds none”.")
        if self.wide and not self.column:
            raise requests.ReviewError("Tick the columns that are results of their own.")
        return self.feed, self.by_domain, Wide(self.into, (*self.column,)) if self.wide else None


class Bulk(OnColumns, frozen=True):
    shown: list[Annotated[list[int], _Words]] = []
    """Each is a column's position, then those of the fields that the page showed for it."""
    target: str = ""


class Constant(Action, frozen=True):
    target: str
    text: str = ""
