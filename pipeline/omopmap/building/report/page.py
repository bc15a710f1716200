"""A build's report, as one HTML file."""

from datetime import UTC, datetime

from jinja2 import ChoiceLoader, PackageLoader

from omopmap.building.checks.kinds import Check, CheckResult, Severity
from omopmap.building.report.sankey import sankey
from omopmap.building.result import FEWEST_PEOPLE, BuildResult
from omopmap.etl.branches import is_vocabulary
from omopmap.exports.pages.rendering import template_environment


def build_report(result: BuildResult, *, name: str, version: str, origin: str) -> bytes:
    """The page for the source `name` in CDM `version`. `origin` says which mapping was built."""
    by_check: dict[Severity, dict[Check, list[CheckResult]]] = {s: {} for s in Severity}
    for check in Check:
        by_check[check.severity][check] = [each for each in result.checks if each.check is check]
    shared = template_environment()
    loaders = filter(None, [PackageLoader(__name__.rpartition(".")[0]), shared.loader])
    page = shared.overlay(loader=ChoiceLoader(list(loaders))).get_template("build.html")
    return page.render(
        name=name,
        version=version,
        origin=origin,
        built_at=datetime.now(UTC),
        result=result,
        totals=_totals(result),
        flow=sankey(result.rows),
        tables={t: n for t, n in result.tables.items() if n and not is_vocabulary(t)},
        checks=by_check,
        fewest_people=FEWEST_PEOPLE,
    ).encode()


def _totals(result: BuildResult) -> dict[str, int]:
    return {
        "people": result.tables.get("person", 0),
        "written": sum(sum(count.written.values()) for count in result.rows),
        "filtered": sum(sum(count.filtered.values()) for count in result.rows),
        "rejected": sum(sum(count.rejected.values()) for count in result.rows),
        "coded": sum(count.rows for count in result.codes),
        "mapped": sum(count.mapped for count in result.codes),
    }
