"""Saving and restoring a training's state, so that an interrupted one resumes exactly."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor

from omopmap.files import write_atomically
from omopmap_models.smat.network import Smat


@dataclass
class TrainingState:
    network: Smat
    optimiser: torch.optim.Optimizer
    targets: Tensor
    """The CDM's vectors, as they were last encoded."""
    step: int = 0

    def save(self, file: Path) -> None:
        tensors = {"targets": self.targets, "step": torch.tensor(self.step)}
        tensors |= {f"network/{name}": p for name, p in self.network.trainable().items()}
        for number, moments in self.optimiser.state_dict()["state"].items():
            tensors |= {f"{number}/{name}": moment for name, moment in moments.items()}
        write_atomically({file: safetensors.torch.save(tensors)})

    def restore(self, file: Path) -> None:
        tensors = safetensors.torch.load_file(file, str(self.network.device))
        self.targets, self.step = tensors.pop("targets"), int(tensors.pop("step"))
        parts: dict[str, dict[str, Tensor]] = defaultdict(dict)
        for path, tensor in tensors.items():
            part, _, name = path.partition("/")
            parts[part][name] = tensor
        self.network.load_state_dict(parts.pop("network"), strict=False)
        moments = {int(number): own for number, own in parts.items()}
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": moments})
