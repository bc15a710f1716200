"""What both pages share: the templates, which escape all text, and the picture of the tables."""

from functools import cache
from typing import TYPE_CHECKING

from omopmap.exports.pages.diagram import diagram
from omopmap.exports.specification import Specification
from omopmap.exports.wording import MEANINGS, REMEDIES, STATES, percent, provenance, rules

if TYPE_CHECKING:
    from jinja2 import Environment


def render(template: str, specification: Specification, **values: object) -> bytes:
    flow = diagram(
        specification.arrows,
        lambda pair: (specification.column(pair).table, specification.field(pair).table),
    )
    page = template_environment().get_template(template)
    return page.render(
        spec=specification, flow=flow, meanings=MEANINGS, states=STATES, remedies=REMEDIES, **values
    ).encode()


@cache
def template_environment() -> "Environment":
    """The pages' templates and filters. All text is escaped."""
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader(__name__.rpartition(".")[0]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"percent": percent, "provenance": provenance, "rules": rules}
    environment.filters["number"] = "{:,}".format
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    return environment
