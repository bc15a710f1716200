"""One request about one source."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated
from urllib.parse import quote, urlencode

from fastapi import Depends, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from omopmap.errors import OmopmapError
from omopmap.review import views
from omopmap.review.ledger.items import Item
from omopmap.review.recording import Action
from omopmap.review.requests import NotAllowedError, ticket
from omopmap.review.state import Review
from omopmap.schema.source import Source
from omopmap.service.dealing import hold_card
from omopmap.service.overview import get_source
from omopmap.service.reviews import load_review, record
from omopmap.service.workspaces import Workspace
from omopmap_review.web.rendering import render, root
from omopmap_review.web.visitors import Visitor


@dataclass(frozen=True)
class _Visit:
    request: Request
    name: str

    @property
    def visitor(self) -> Visitor:
        visitor: Visitor = self.request.state.visitor
        return visitor

    @property
    def workspace(self) -> Workspace:
        return workspace_of(self.request)

    @cached_property
    def review(self) -> Review:
        return load_review(self.workspace, self.name)

    @cached_property
    def source(self) -> Source:
        """The source itself, for a page that must work without its scores."""
        return get_source(self.workspace, self.name)

    @property
    def base(self) -> str:
        return f"{root(self.request)}/sources/{quote(self.name)}/"

    @property
    def here(self) -> str:
        """This page's address from `base`, for a form or a link to come back to."""
        path = self.request.url.path.partition(f"/sources/{self.name}/")[2] or "./"
        query = [item for item in self.request.query_params.multi_items() if item[0] != "undone"]
        return f"{path}?{urlencode(query)}" if query else path

    def require_lead(self, what: str) -> None:
        if not self.visitor.leads:
            raise NotAllowedError(f"Only a lead can {what}.")

    def render(self, template: str, **values: object) -> HTMLResponse:
        review = self.review
        shared = {
            "base": self.base,
            "here": self.here,
            "review": review,
            "visitor": replace(self.visitor, read_only=review.source.archived),
            "source": review.source,
            "columns": review.dictionary.columns,
            "tables": review.dictionary.tables,
            "fields": review.cdm.fields,
            "tally": views.tally(review),
            "disputes": review.ledger.disputes,
            "last": review.ledger.last_action(self.visitor.name),
            "ticket": ticket(review),
        }
        return render(self.request, template, **shared | values)

    def render_unscored(self, template: str, **values: object) -> HTMLResponse:
        """Render a page that also works without scores. Its `frame` has tabs only if there are."""
        try:
            load_review(self.workspace, self.name)
        except OmopmapError:
            shared = {"frame": "unscored.html", "base": self.base, "source": self.source}
            return render(self.request, template, **shared | values)
        return self.render(template, frame="source.html", **values)

    def hold(self, item: Item, page: str) -> list[str]:
        """Claim the item's card for the page with that ticket. Return who else has it open."""
        if not self.visitor.decides:
            return []
        return hold_card(self.workspace, self.review, self.visitor.steward, item, page)

    def record(self, action: Action | None, then: str) -> Response:
        """Record the action, and go on to the address `then`."""
        if action:
            record(self.workspace, action)
        return self.go(then)

    def go(self, address: str) -> Response:
        """Redirect to `address`, which is relative to `base` and so cannot lead to another site.

        A page that saves in the background gets the address in a header instead.
        """
        redirect = RedirectResponse(self.base + address, 303)
        if "omopmap-stay" in self.request.headers:
            return Response(status_code=204, headers={"Omopmap-Next": redirect.headers["location"]})
        return redirect


def workspace_of(request: Request) -> Workspace:
    workspace: Workspace = request.app.state.workspace()
    return workspace


def visit_to(request: Request, name: str) -> _Visit:
    """The request as a visit to the source of that name."""
    return _Visit(request, name)


async def _visit(request: Request, name: str) -> _Visit:
    return _Visit(request, name)


Visit = Annotated[_Visit, Depends(_visit)]
