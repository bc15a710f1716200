"""A matcher's folder: the network's weights and graphs, live weights, and a record of the rest."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path
from typing import Self

import omopmap_models.smat
from omopmap.errors import OmopmapError
from omopmap.files import write_atomically
from omopmap.hashing import digest
from omopmap.matching.arrays import Weights
from omopmap.matching.features import check_weights
from omopmap.matching.scores import Thresholds
from omopmap.matching.structure import Structure
from omopmap_models.smat.config import Config, Encoder
from omopmap_models.smat.graphs import Graphs

BUNDLED = Path(omopmap_models.smat.__file__).with_name("bundled")
WEIGHTS, LIVE, RECORD = "network.safetensors", "live.json", "model.json"
GRAPHS = "encode.onnx", "score.onnx", "relate.onnx"
FILES = WEIGHTS, *GRAPHS, LIVE, RECORD
"""A model's files in writing order. The record is last, so a folder that has it is complete."""
_FIRST_LIVE_WEIGHTS = Path(__file__).with_name("live-0.1.0.json")
"""The live weights that all models of omopmap 0.1.0 shared. Their folders have none."""


@cache
def bundled_live_weights() -> Weights:
    """Load the bundled live weights. They only shift logits, so they suit a model with none."""
    return _read_live_weights(BUNDLED / LIVE)


def _read_live_weights(file: Path) -> Weights:
    return {name: float(weight) for name, weight in json.loads(file.read_bytes()).items()}


def read_files(folder: Path) -> dict[str, bytes]:
    """The model's files by name. A folder from 0.1.0 has only `WEIGHTS` and `RECORD`."""
    return {name: (folder / name).read_bytes() for name in FILES if (folder / name).exists()}


def read_graphs(folder: Path) -> Graphs | None:
    """The folder's own graphs, if it has any."""
    files = [folder / name for name in GRAPHS]
    graphs = Graphs(*(file.read_bytes() if file.exists() else b"" for file in files))
    return graphs if any(map(Path.exists, files)) else None


@dataclass(frozen=True)
class Model:
    """What a matcher's folder holds, apart from the network's weights and graphs."""

    config: Config
    structure: Structure
    thresholds: Thresholds
    trained_on: list[str]
    """The families of sources that the network was trained on."""
    calibrated_on: list[str]
    """The families of sources that `structure` and `thresholds` were fitted on."""
    weights_sha256: str
    live_weights: Weights = field(repr=False)
    graphs_sha256: str = field(default="", repr=False)

    @property
    def digest(self) -> str:
        """A hash of the whole model. One from 0.1.0 keeps the hash that registries know it by."""
        if self.live_weights == _read_live_weights(_FIRST_LIVE_WEIGHTS):
            return digest(self)
        return digest(self, digest(sorted(self.live_weights.items())))

    def save(self, folder: Path, network: Mapping[str, bytes]) -> None:
        """Write the folder. `network` holds the contents of `WEIGHTS` and `GRAPHS`, by name."""
        record = asdict(self)
        live = record.pop("live_weights")
        files = {**network, LIVE: _as_json(live), RECORD: _as_json(record)}
        write_atomically({folder / name: content for name, content in files.items()})

    @classmethod
    def load(cls, folder: Path) -> Self:
        try:
            record = json.loads((folder / RECORD).read_bytes())
            config, live = record.pop("config"), folder / LIVE
            model = cls(
                Config(Encoder(**config.pop("encoder")), **config),
                Structure(**record.pop("structure")),
                Thresholds(**record.pop("thresholds")),
                **record,
                live_weights=_read_live_weights(live if live.exists() else _FIRST_LIVE_WEIGHTS),
            )
            for stage, weights in (vars(model.structure) | {"live": model.live_weights}).items():
                check_weights(stage, weights)
            if hashlib.sha256((folder / WEIGHTS).read_bytes()).hexdigest() != model.weights_sha256:
                raise ValueError(f"{WEIGHTS} does not have the hash that {RECORD} records")
            if (graphs := read_graphs(folder)) and graphs.sha256 != model.graphs_sha256:
                raise ValueError(f"the .onnx files do not have the hash that {RECORD} records")
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            raise OmopmapError(
                f"The model in {folder} is missing or damaged ({error}). Restore the folder or "
                "choose another model; installing omopmap again restores the bundled one."
            ) from error
        return model


def _as_json(record: object) -> bytes:
    return f"{json.dumps(record, indent=1)}\n".encode()
