"""A build's report, as one HTML file."""

from collections.abc import Sequence
from datetime import UTC, datetime

from jinja2 import ChoiceLoader, PackageLoader

from omopmap.building.checks.kinds import VOCABULARY_TABLES, Check, CheckResult, Severity
from omopmap.building.report.sankey import sankey
from omopmap.building.report.totals import totals
from omopmap.building.result import FEWEST_PEOPLE, BuildResult
from omopmap.exports.pages.rendering import template_environment


def build_report(
    result: BuildResult, checks: Sequence[CheckResult], *, name: str, version: str, origin: str
) -> bytes:
    """The page for the source `name` in CDM `version`. `origin` says which mapping was built."""
    by_check: dict[Severity, dict[Check, list[CheckResult]]] = {s: {} for s in Severity}
    for check in Check:
        by_check[check.severity][check] = [each for each in checks if each.check is check]
    shared = template_environment()
    loaders = filter(None, [PackageLoader(__name__.rpartition(".")[0]), shared.loader])
    page = shared.overlay(loader=ChoiceLoader(list(loaders))).get_template("build.html")
    return page.render(
        name=name,
        version=version,
        origin=origin,
        built_at=datetime.now(UTC),
        result=result,
        totals=totals(result, checks),
        flow=sankey(result.rows),
        tables={t: n for t, n in result.tables.items() if n and t not in VOCABULARY_TABLES},
        checks=by_check,
        fewest_people=FEWEST_PEOPLE,
    ).encode()
