"""Score grids: for each dictionary version and model, a folder with a Parquet file per array."""

from dataclasses import asdict
from typing import Any
from urllib.parse import quote

import numpy as np

from omopmap.errors import OmopmapError, StoreError
from omopmap.matching.features import check_weights
from omopmap.matching.scores import Scores, Thresholds
from omopmap.schema.consultation import Consultation
from omopmap.schema.source import Source, Version
from omopmap.store import parquet, records
from omopmap.store.workspace import Workspace

_ARRAYS = "probability", "nothing", "feeds", "roles", "vectors"
_CUES = "cues"
"""An array that scores from 0.1.0 lack."""
_WITH_ANSWERS = "nothing"
"""The array whose file also holds a language model's answers."""


def save_scores(workspace: Workspace, source: Source, version: Version, scores: Scores) -> None:
    """Write the grid. It is not in use until a draft that was made from it is saved."""
    files = {}
    for name in _ARRAYS if scores.cues is None else (*_ARRAYS, _CUES):
        array = getattr(scores, name)
        grid = np.asfortranarray(array.reshape(len(array), -1))
        columns: dict[str, Any] = {str(j): values for j, values in enumerate(grid.T)}
        if name == "probability":
            names = (f"{field.table}.{field.name}" for field in scores.cdm.fields)
            columns = {
                "source_table": [column.table for column in scores.dictionary.columns],
                "source_column": [column.name for column in scores.dictionary.columns],
                **dict(zip(names, grid.T, strict=True)),
            }
        about = {
            "shape": array.shape,
            "thresholds": asdict(scores.thresholds),
            "live_weights": scores.live_weights,
        }
        if name == _WITH_ANSWERS and scores.consultation:
            about["consultation"] = records.dump(scores.consultation)
            about["opinions"] = [(i, [*own.items()]) for i, own in scores.opinions.items()]
        files[_path(source, version.number, scores.model, name)] = parquet.encode(columns, about)
    workspace.files.write(files)


def load_scores(workspace: Workspace, source: Source, version: Version) -> Scores:
    """The grid that the source's model gave for `version`. Its arrays are read-only."""
    try:
        return _read(workspace, source, version)
    except (StoreError, ValueError) as error:
        raise OmopmapError(
            f"The scores of {source.name} cannot be read; `omopmap run {source.name}` makes "
            f"them again. {error}"
        ) from error


def _read(workspace: Workspace, source: Source, version: Version) -> Scores:
    arrays = {}
    consultation: Consultation | None = None
    opinions: dict[int, dict[int, int]] = {}
    for name in _stored(workspace, source, version.number):
        path = _path(source, version.number, source.model, name)
        table, about = parquet.read(workspace.files, path)
        numbers = table.columns[2:] if name == "probability" else table.columns
        grid = np.stack([column.to_numpy() for column in numbers]).T
        arrays[name] = np.ascontiguousarray(grid).reshape(about["shape"])
        arrays[name].setflags(write=False)
        if "consultation" in about:
            consultation = records.load(Consultation, about["consultation"])
            opinions = {i: dict(own) for i, own in about["opinions"]}
    thresholds, live = Thresholds(**about["thresholds"]), about.get("live_weights")
    if live:
        check_weights("live", live)
    return Scores(
        version.dictionary,
        version.cdm,
        source.model,
        thresholds,
        **arrays,
        live_weights=live,
        consultation=consultation,
        opinions=opinions,
    )


def has_scores(workspace: Workspace, source: Source) -> bool:
    """Whether the grid that the source is reviewed on can be read."""
    try:
        for name in _stored(workspace, source, source.scored_version):
            parquet.read(workspace.files, _path(source, source.scored_version, source.model, name))
    except StoreError:
        return False
    return True


def _stored(workspace: Workspace, source: Source, version: int) -> tuple[str, ...]:
    cued = workspace.files.exists(_path(source, version, source.model, _CUES))
    return (*_ARRAYS, _CUES) if cued else _ARRAYS


def _path(source: Source, version: int, model: str, name: str) -> str:
    return f"{source.folder}/scores/{version}-{quote(model, safe='')}/{name}.parquet"
