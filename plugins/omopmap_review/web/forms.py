"""What the pages post, and the answers that it stands for."""

import re
from collections.abc import Callable, Coroutine
from dataclasses import replace
from typing import Annotated, Any

from fastapi import Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel, BeforeValidator, TypeAdapter, ValidationError

from omopmap.readers.limits import COLUMNS
from omopmap.review import requests
from omopmap.review.answers import add_note, clean_text
from omopmap.review.patterns.wide import Wide
from omopmap.schema.cdm import Cdm
from omopmap.schema.decision import NOTHING, Answer, Scope, Target
from omopmap.schema.mapping import DETAILS, Kind, infer_kind
from omopmap.schema.names import key
from omopmap_review.web.visitors import Visitor

_Number = Annotated[float | None, BeforeValidator(lambda text: text or None)]
_ROW = re.compile(r"([0-9]{1,6})(?:-[0-9]{1,6})?")
_ANSWER = TypeAdapter(Answer)
MALFORMED = "That form is not one that this app made. Reload the page."


class LongForms(APIRoute):
    """A route that accepts very long forms, and saves their typed text for an error page to show.

    Starlette stops at 1,000 form fields, and a series or a wide table can have more columns.
    """

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def read_first(request: Request) -> Response:
            form = await request.form(max_files=0, max_fields=3 * COLUMNS)
            typed = (
                text for name, text in form.items() if name.split(".")[0] in (*DETAILS, "text")
            )
            request.state.typed = list(dict.fromkeys(filter(None, typed)))
            return await handle(request)

        return read_first


def to_json(answer: Answer) -> str:
    """Serialise an answer for a hidden input, so that a list posts back the answer it showed."""
    return _ANSWER.dump_json(answer, warnings=False).decode()


def find_field(cdm: Cdm, text: str) -> int:
    """The position of a field that was typed as `table.field`."""
    table, _, name = text.strip().partition(".")
    if not table:
        raise requests.ReviewError("Name the field, as table.field.")
    if key(table, name) not in cdm.index:
        raise requests.ReviewError(
            f"CDM {cdm.version} has no field {text!r}. Give one as table.field."
        )
    return cdm.index[key(table, name)]


class Posted(BaseModel, frozen=True, extra="allow"):
    """The inputs that every form posts. Inputs that are named for a row are read with `box`."""

    ticket: str
    back: str = "next"
    """Where to go afterwards."""
    confidence: _Number = None
    seconds: _Number = None

    def by(self, visitor: Visitor) -> requests.Request:
        return requests.Request(visitor.steward, self.ticket, self.confidence, self.seconds)

    def box(self, name: str) -> str:
        """Return the text of an input that is named for a row; empty if the form lacks it."""
        text = (self.model_extra or {}).get(name, "")
        if not isinstance(text, str):
            raise requests.ReviewError(MALFORMED)
        return text

    def filled(self, target: Target, row: str) -> Target:
        """`target` with the texts of that row's boxes, which are named `detail.row`."""
        texts: dict[str, Any] = {name: clean_text(self.box(f"{name}.{row}")) for name in DETAILS}
        return replace(target, **texts)

    def shown(self, position: int) -> Answer | None:
        """The answer that a list showed for a column or field."""
        try:
            text = self.box(f"shown.{position}")
            return _ANSWER.validate_json(text) if text else None
        except ValidationError as error:
            raise requests.ReviewError(MALFORMED) from error


class OnItems(Posted, frozen=True):
    scope: Scope
    position: list[int]


class Upholding(OnItems, frozen=True):
    side: int


class OnColumns(Posted, frozen=True):
    column: list[int] = []


class Rejection(OnColumns, frozen=True):
    rejected: list[int]
    here: str


class CardAnswer(OnColumns, frozen=True):
    """The form that a column's card posts."""

    field: list[str] = []
    """The ticked rows. Each is a field's position, with `-1` and so on for its further groups."""
    nothing: bool = False
    by_domain: bool = False
    logic: str = ""
    """The note for all that is ticked."""
    series: bool = False
    also: list[int] = []
    """The ticked namesakes, each with the answer that the card showed for it."""

    def for_namesakes(self) -> dict[int, Answer]:
        """The answers that the card showed for the ticked namesakes."""
        answers = {i: answer for i in self.also if (answer := self.shown(i))}
        if answers.keys() != {*self.also} - {*self.column}:
            raise requests.ReviewError(MALFORMED)
        return answers

    def answer(self, cdm: Cdm) -> Answer:
        # These inputs must be named for a row.
        if {"kind", *DETAILS} & (self.model_extra or {}).keys():
            raise requests.ReviewError(MALFORMED)
        note = clean_text(self.logic)
        if self.nothing:
            return Answer(frozenset([add_note(note, self.filled(NOTHING, "nothing"))]))
        targets = (add_note(note, self._target(cdm, row)) for row in self.field)
        return Answer(frozenset(targets), self.by_domain)

    def _target(self, cdm: Cdm, row: str) -> Target:
        parts, kind = _ROW.fullmatch(row), self.box(f"kind.{row}")
        if not parts or int(parts[1]) >= len(cdm.fields) or (kind and kind not in list(Kind)):
            raise requests.ReviewError(MALFORMED)
        field = cdm.fields[int(parts[1])]
        return self.filled(Target(*field.key, Kind(kind or infer_kind(field))), row)


class TableAnswer(OnColumns, frozen=True):
    """The form that a table step posts."""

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
    """The ticked rows of the Columns list."""

    target: str = ""

    def as_shown(self) -> dict[int, Answer]:
        """Return the answers that the list showed, leaving open any column that showed none."""
        answers = {i: answer for i in self.column if (answer := self.shown(i))}
        if self.column and not answers:
            raise requests.ReviewError(
                "None of those columns shows one answer to accept. Open their cards."
            )
        return answers
