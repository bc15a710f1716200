"""The names' encoder in torch, for training and for export."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from torch import Tensor, nn

from omopmap_models.names.encoder import GRAPH, UPDATES, quantised_weights
from omopmap_models.smat.config import MINILM
from omopmap_models.smat.embeddings import pretrained
from omopmap_models.smat.hub import encoder_folder
from omopmap_models.tracing import trace, without_weights


class NameNetwork(nn.Module):
    """The mean of MiniLM's token vectors. Only a low-rank update of each linear layer trains."""

    def __init__(self, rank: int) -> None:
        super().__init__()
        self.model = pretrained(encoder_folder(MINILM)).requires_grad_(False)
        self._replace(nn.Linear, lambda _, layer: _Updated(layer, rank))

    def forward(self, tokens: Tensor) -> Tensor:
        """A vector of length one for each row of `tokens`, which has no padding."""
        # With a mask of its own, transformers builds none, which the tracer could not follow.
        unmasked = torch.zeros_like(tokens, dtype=torch.float32)[:, None, None, :]
        states = self.model(input_ids=tokens, attention_mask=unmasked).last_hidden_state
        return nn.functional.normalize(states.float().sum(dim=1))

    def save(self, folder: Path) -> None:
        """Write what `NameEncoder` loads: the updates, and the 8-bit network's graph."""
        updates = {
            name: weight.detach().half().cpu()
            for name, weight in self.model.named_parameters()
            if weight.requires_grad
        }
        folder.mkdir(parents=True, exist_ok=True)
        save_file(updates, folder / UPDATES)
        weights = quantised_weights({name: update.numpy() for name, update in updates.items()})
        served = deepcopy(self).cpu()
        served._replace(_Updated, lambda name, layer: _Quantised(weights, f"model.{name}"))
        graph = trace(served, {"tokens": torch.arange(1, 7).view(2, 3)}, ("vectors",))
        (folder / GRAPH).write_bytes(without_weights(graph, weights))

    def _replace(self, kind: type[nn.Module], make: Callable[[str, Any], nn.Module]) -> None:
        layers: Iterator[tuple[str, nn.Module]] = self.model.named_modules()
        for name, layer in [entry for entry in layers if isinstance(entry[1], kind)]:
            self.model.set_submodule(name, make(name, layer))


class _Updated(nn.Module):
    """A frozen linear layer plus a product of two thin matrices (LoRA), which starts at zero."""

    def __init__(self, layer: nn.Linear, rank: int) -> None:
        super().__init__()
        self.layer = layer
        self.down = nn.Parameter(torch.randn(rank, layer.in_features) / layer.in_features**0.5)
        self.up = nn.Parameter(torch.zeros(layer.out_features, rank))

    def forward(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = self.layer(inputs) + inputs @ self.down.T @ self.up.T
        return outputs


class _Quantised(nn.Module):
    """A linear layer on integers. Each token has a scale of its own."""

    def __init__(self, weights: dict[str, Any], name: str) -> None:
        super().__init__()
        self.integers, self.scale, self.bias = (
            nn.Buffer(torch.tensor(weights[f"{name}.{part}"]))
            for part in ("integers", "scale", "bias")
        )

    def forward(self, inputs: Tensor) -> Tensor:
        largest = inputs.abs().amax(dim=-1, keepdim=True) + 1e-9
        product = _IntegerProduct.apply(inputs / largest, self.integers, self.scale)  # type: ignore[no-untyped-call]
        outputs: Tensor = product * largest + self.bias
        return outputs


class _IntegerProduct(torch.autograd.Function):
    """Inputs between -1 and 1, rounded to 8 bits, times integer weights and their scale."""

    @staticmethod
    def forward(_: Any, inputs: Tensor, integers: Tensor, scale: Tensor) -> Tensor:
        return (inputs * 127).round() / 127 @ (integers * scale)

    @staticmethod
    def symbolic(graph: Any, inputs: Any, integers: Any, scale: Any) -> Any:
        step = graph.op("Constant", value_t=torch.tensor(1 / 127))
        zero = graph.op("Constant", value_t=torch.tensor(128, dtype=torch.uint8))
        rounded = graph.op("QuantizeLinear", inputs, step, zero)
        product = graph.op(
            "com.microsoft::MatMulIntegerToFloat", rounded, integers, step, scale, zero
        )
        return product.setType(inputs.type().with_sizes([None] * 3))
