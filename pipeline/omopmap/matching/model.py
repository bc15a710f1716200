"""A model folder: the network's weights, and `model.json` with everything else."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import omopmap_models.smat
from omopmap.errors import OmopmapError
from omopmap.files import write_atomically
from omopmap.matching.scores import Thresholds
from omopmap.matching.structure import Structure
from omopmap_models.smat.config import Config, Encoder

BUNDLED = Path(omopmap_models.smat.__file__).with_name("bundled")
WEIGHTS, RECORD = "network.safetensors", "model.json"


@dataclass(frozen=True)
class Model:
    config: Config
    structure: Structure
    thresholds: Thresholds
    trained_on: list[str]
    calibrated_on: list[str]
    """Both name families."""
    weights_sha256: str

    def save(self, folder: Path, weights: bytes) -> None:
        record = json.dumps(asdict(self), indent=1) + "\n"
        write_atomically({folder / WEIGHTS: weights, folder / RECORD: record.encode()})

    @classmethod
    def load(cls, folder: Path) -> Self:
        try:
            record = json.loads((folder / RECORD).read_bytes())
            config = record.pop("config")
            model = cls(
                Config(Encoder(**config.pop("encoder")), **config),
                Structure(**record.pop("structure")),
                Thresholds(**record.pop("thresholds")),
                **record,
            )
            if hashlib.sha256((folder / WEIGHTS).read_bytes()).hexdigest() != model.weights_sha256:
                raise ValueError(f"{WEIGHTS} does not have the hash that {RECORD} records")
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            raise OmopmapError(
                f"The model in {folder} is missing or damaged ({error}). Restore the folder or "
                "choose another model; installing omopmap again restores the bundled one."
            ) from error
        return model
