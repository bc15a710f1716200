"""Building a CDM from a mapping and the source's rows."""

import os
import re
import stat
from dataclasses import replace
from pathlib import Path

from omopmap.building.checks.kinds import Check
from omopmap.building.checks.running import run_checks
from omopmap.building.report.page import build_report
from omopmap.building.result import BuildResult
from omopmap.building.running import open_output, run_plan
from omopmap.errors import OmopmapError
from omopmap.etl.planning import Plan, plan
from omopmap.readers.formats.data_files import data_files
from omopmap.schema.mapping import Status
from omopmap.service.export_files import Exportable
from omopmap.service.output import Output
from omopmap.settings import load_settings
from omopmap.vocabulary.athena.download import AthenaDownload

__all__ = ["BuildResult", "build_cdm"]


def build_cdm(
    mapping: Exportable,
    data: Path | str,
    out: Path | str,
    *,
    vocabulary: Path | None = None,
    report: Path | None = None,
    guesses: bool = False,
    force: bool = False,
) -> BuildResult:
    """Build the rows in `data` into `out`: a DuckDB file, or a PostgreSQL URL.

    Pairs that are not settled are used only with `guesses`. If the build or a fatal check fails,
    `out` is as it was. The `report` goes beside a file by default; a URL has no default.
    """
    chosen, notes = _plan(mapping, guesses)
    if not (vocabulary := vocabulary or load_settings().vocabulary):
        raise OmopmapError("Give --vocabulary, or set OMOPMAP_VOCABULARY, to an Athena download.")
    download = AthenaDownload(vocabulary)
    inputs = [*mapping.inputs, vocabulary, *_data_files(str(data))]
    place, given = _place(str(out), inputs, force), mapping.specification
    if isinstance(place, Path):
        report = report or Path(out).with_suffix(".report.html")
    if report:
        if report.resolve() == place:
            raise OmopmapError("The report cannot be the same file as --out.")
        output = Output(report.parent, inputs, force, "--report names another file for it.")
        output.check(report.name)
    with open_output(place, force=force) as engine:
        result = run_plan(chosen, given.name, str(data), download, engine)
        checks = run_checks(given.cdm, engine.fetch, engine.schema, engine.catalog)
        if all(branch.target != "person" for branch in chosen.branches):
            checks = [each for each in checks if each.check is not Check.PEOPLE]
        result = replace(result, notes=(*notes, *result.notes), checks=(*checks,), report=report)
        if report:
            about = {"name": given.name, "version": given.cdm.version, "origin": mapping.origin}
            output.write({report.name: build_report(result, **about)})
        _refuse_fatal(result)
        engine.publish()
    if mapping.on_built:
        mapping.on_built(result)
    return result


def _refuse_fatal(result: BuildResult) -> None:
    if result.fatal:
        lines = ["The new CDM failed fatal checks, so any earlier output is as it was:"]
        rejected = (f"rejected: {line}" for line in result.rejections)
        lines += [f"  {line}" for line in (*result.fatal, *rejected, *result.notes)]
        lines += [f"Report: {result.report}"] * bool(result.report)
        raise OmopmapError("\n".join(lines))


def _plan(mapping: Exportable, guesses: bool) -> tuple[Plan, list[str]]:
    """Return the ETL plan and notes on it. Raises OmopmapError if any obstacle blocks the build."""
    given = mapping.specification
    open_rows = sum(
        p.status in (Status.PROPOSED, Status.DISPUTED) for p in given.pairs if p.target_table
    )
    pairs = [pair for pair in given.pairs if guesses or pair.settled]
    chosen = plan(given.dictionary, given.cdm, pairs, given.value_maps)
    fate = "were used" if guesses else "were left out; --draft uses them"
    notes = [f"{open_rows:,} rows of the mapping are not settled, and {fate}."] * bool(open_rows)
    if chosen.blockers:
        lines = (f"  {obstacle}" for obstacle in chosen.blockers)
        raise OmopmapError(
            "\n".join([f"Nothing was built, as {mapping.origin} will not run:", *lines, *notes])
        )
    return chosen, notes


def _data_files(data: str) -> list[Path]:
    """List the data files that the output must not replace. It may share their folder."""
    path = Path(data)
    return data_files(path) if "://" not in data and path.is_dir() else [path]


def _place(out: str, inputs: list[Path | str], force: bool) -> Path | str:
    """Check `--out`, and return it as a PostgreSQL URL or as the real path of a file."""
    if re.match(r"\s*postgres(ql)?(\+\w+)?://", out, re.IGNORECASE):
        return out
    if "://" in out or "password=" in out.lower():
        raise OmopmapError("--out must be a DuckDB file, or a URL that starts with postgresql://.")
    path = Path(out)
    Output(path.parent, inputs, force).check_places([path.name])
    if path.exists() and not force and not path.stat().st_mode & stat.S_IWUSR:
        raise OmopmapError(f"{path} is read-only. Choose another --out, or give --force.")
    return Path(os.path.realpath(path))
