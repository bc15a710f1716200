"""Pages from templates, which escape all text."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from http import HTTPStatus
from pathlib import Path
from typing import Generic, TypeVar

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from omopmap.exports.wording import MEANINGS, STATES, percent
from omopmap.review.answers import as_pattern, bars_reopening, split_note
from omopmap.review.changes import why_reopened
from omopmap.review.codes.lists import code_lists
from omopmap.review.codes.states import code_tally
from omopmap.review.rules import TYPE_CONCEPTS
from omopmap.schema.decision import Answer
from omopmap.schema.events import DOMAINS, slot_of
from omopmap.schema.mapping import DETAILS, infer_kind
from omopmap_review.web.forms import to_json
from omopmap_review.web.phrases import details_of, fields_text, mean_the_same, spans_events

T = TypeVar("T")

_DETAILS = {name: name.capitalize() for name in DETAILS if name != "group"} | {"logic": "Note"}
"""The label of each detail that stands on a line of its own."""

STATIC = Path(__file__).parent.parent / "static"


@dataclass(frozen=True)
class Page(Generic[T]):
    """One page of a list. A page number out of range gives the first or last page."""

    whole: Sequence[T]
    asked: int
    parameter: str = "page"
    """The query parameter that picks it."""
    size: int = 100

    @property
    def last(self) -> int:
        return max(1, -(-len(self.whole) // self.size))

    @property
    def number(self) -> int:
        return min(max(self.asked, 1), self.last)

    @property
    def start(self) -> int:
        return (self.number - 1) * self.size

    @property
    def items(self) -> Sequence[T]:
        return self.whole[self.start : self.start + self.size]


def render(request: Request, template: str, **values: object) -> HTMLResponse:
    shared = {"request": request, "visitor": request.state.visitor}
    shared |= {"root": root(request), "airflow": airflow_root(request)}
    return HTMLResponse(_templates.get_template(template).render(shared | values))


def refusal(request: Request, status: int, message: str) -> HTMLResponse:
    """The page that says why a request failed, with any text that its form held."""
    values = {"status": HTTPStatus(status), "typed": getattr(request.state, "typed", [])}
    response = render(request, "refusal.html", message=message, **values)
    response.status_code = status
    return response


def root(request: Request) -> str:
    """Return the path where the app is mounted, without the `/static` of a static file."""
    return str(request.scope["root_path"]).removesuffix("/static")


def airflow_root(request: Request) -> str:
    """Return the path of Airflow, which mounts the app one level below it."""
    return root(request).rpartition("/")[0]


def _counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def _when(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%F %R} UTC"


_templates = Environment(
    loader=PackageLoader("omopmap_review"),
    autoescape=True,
    auto_reload=False,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= {
    "counted": _counted,
    "json": to_json,
    "number": "{:,}".format,
    "percent": percent,
    "slot": slot_of,
    "usual_kind": infer_kind,
    "split_note": split_note,
    "when": _when,
}
_templates.globals |= {
    "Answer": Answer,
    "Page": Page,
    "bars_reopening": bars_reopening,
    "code_lists": code_lists,
    "code_tally": code_tally,
    "details": _DETAILS,
    "details_of": details_of,
    "domains": DOMAINS,
    "fields_text": fields_text,
    "mean_the_same": mean_the_same,
    "spans_events": spans_events,
    "type_concepts": TYPE_CONCEPTS,
    "as_pattern": as_pattern,
    "why_reopened": why_reopened,
    "meanings": MEANINGS | STATES,
    "assets": {
        file.name: f"static/{file.name}?{hashlib.sha256(file.read_bytes()).hexdigest()[:12]}"
        for file in STATIC.iterdir()
    },
}
