"""Building each new release of the sources whose data an operator has configured."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path

from omopmap.errors import OmopmapError
from omopmap.service.batches import Outcome, attempt_each
from omopmap.service.building import build_cdm
from omopmap.service.exporting import exportable_release
from omopmap.store.builds import LastBuild, load_last_build, save_last_build
from omopmap.store.findings import list_findings, recording, set_findings
from omopmap.store.former_names import renamed_sources
from omopmap.store.releases import list_releases
from omopmap.store.sources import get_source, list_sources
from omopmap.store.workspace import Workspace

VARIABLE = "omopmap_builds"
_STAGE = "build"
_PATHS = "data", "out", "vocabulary", "values", "report"
_KEYS = (*_PATHS, "data_connection", "out_connection")
_EXAMPLE = '{"hospital": {"data": "/data/hospital", "out": "/cdm/hospital.duckdb"}}'


def build_new_releases(
    workspace: Workspace, configured: str, url_of: Callable[[str], str]
) -> Outcome:
    """Build each source's newest release, unless it is already built in that source's output.

    `configured` is the JSON of `VARIABLE`. `url_of` gives a connection's URL, which is not kept.
    A renamed source is also known by its former names.
    """
    sources = _parse(configured)
    for found in list_findings(workspace):
        if found.stage == _STAGE and found.name not in sources:
            set_findings(workspace, found.name, _STAGE, [])

    def attempt(name: str) -> bool:
        with recording(workspace, name, _STAGE):
            _check(sources[name])
            return _build_if_new(workspace, name, sources[name], url_of)

    return attempt_each(workspace, _STAGE, sources, attempt)


def last_builds(workspace: Workspace) -> dict[str, LastBuild]:
    """Return each source's last build by source name, leaving out those never built."""
    sources = list_sources(workspace)
    return {s.name: last for s in sources if (last := load_last_build(workspace, s))}


def _parse(configured: str) -> dict[str, dict[str, str]]:
    try:
        sources = json.loads(configured.strip() or "{}")
    except ValueError as error:
        raise OmopmapError(f"{VARIABLE} is not JSON: {error}. Write it as {_EXAMPLE}.") from None
    if not isinstance(sources, dict) or not all(isinstance(v, dict) for v in sources.values()):
        raise OmopmapError(f"{VARIABLE} must give settings for each source, as in {_EXAMPLE}.")
    return sources


def _check(given: Mapping[str, object]) -> None:
    """Validate one source's build settings. Messages quote no value, which may hold a password."""
    faults = [
        f"give either `{key}` or `{key}_connection`."
        for key in ("data", "out")
        if (key in given) == (f"{key}_connection" in given)
    ]
    if "out_connection" in given and "report" not in given:
        faults.append("`out_connection` needs `report`, the file to write the report to.")
    for key, value in given.items():
        if key not in _KEYS:
            faults.append(f"`{key}` is not one of {', '.join(_KEYS)}.")
        elif not isinstance(value, str) or "://" in value:
            faults.append(f"`{key}` must be text, and no URL. Make a URL an Airflow connection.")
        elif key in _PATHS and not Path(value).is_absolute():
            faults.append(f"`{key}` must be an absolute path.")
    if faults:
        raise OmopmapError("\n".join(f"In {VARIABLE}, {fault}" for fault in faults))


def _build_if_new(
    workspace: Workspace, name: str, given: Mapping[str, str], url_of: Callable[[str], str]
) -> bool:
    source = get_source(workspace, renamed_sources(workspace).get(name.casefold(), name))
    if source.archived or not (releases := list_releases(workspace, source)):
        return False
    release, last = releases[-1].release, load_last_build(workspace, source)
    place = given.get("out") or f"the connection {given['out_connection']}"
    deleted = "out" in given and not Path(place).exists()
    if last and (last.release, last.out) == (release, place) and not deleted:
        return False
    data, out = (given.get(key) or url_of(given[f"{key}_connection"]) for key in ("data", "out"))
    paths = {key: Path(given[key]) for key in _PATHS if key in given}
    mapping = exportable_release(workspace, source.name, release).with_values(paths.get("values"))
    result = build_cdm(
        mapping, data, out, vocabulary=paths.get("vocabulary"), report=paths.get("report")
    )
    save_last_build(workspace, source, LastBuild(release, place, str(result.report)))
    return True
