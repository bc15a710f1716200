"""What the network is trained to do."""

import numpy as np
import torch
from torch import Tensor

from omopmap.matching.meanings import meanings, purposes
from omopmap.matching.roles import ROLES, role_of
from omopmap.schema.cdm import Cdm
from omopmap.training.labels import nothing_labels
from omopmap.training.matcher.batches import TrainingBatch
from omopmap.training.matcher.recipe import Recipe
from omopmap_models.smat.losses import pair_loss, ranking_loss, rivalry_loss
from omopmap_models.smat.outputs import Outputs


def _best(grid: Tensor, groups: tuple[Tensor, int]) -> Tensor:
    """Each row's highest value in each group of fields. An empty group gives -1, for unknown."""
    group, count = groups
    empty = grid.new_full((len(grid), count), -1)
    return empty.scatter_reduce(1, group.expand_as(grid), grid, "amax", include_self=False)


class MatcherObjective:
    """The sum of the losses on a batch."""

    def __init__(self, cdm: Cdm, recipe: Recipe, device: torch.device) -> None:
        def groups(labels: np.ndarray, count: int = 0) -> tuple[Tensor, int]:
            return torch.from_numpy(labels).to(device), count or int(labels.max()) + 1

        self._recipe, self._device = recipe, device
        self._tables = groups(np.array(cdm.table_of))
        self._roles = groups(np.array([role_of(field) for field in cdm.fields]), len(ROLES))
        self._meanings, self._purposes = groups(meanings(cdm)), groups(purposes(cdm))

    def __call__(self, outputs: Outputs[Tensor], batch: TrainingBatch) -> Tensor:
        labels, group, nothing = (
            torch.from_numpy(array).to(self._device)
            for array in (batch.labels, batch.group, nothing_labels(batch.labels))
        )
        is_table = (group == torch.arange(len(group), device=self._device))[:, None]
        of_tables, pairs = (torch.where(m, labels.float(), -1) for m in (is_table, ~is_table))
        logits, recipe = outputs.pairs.float(), self._recipe
        by_meaning = _best(logits, self._meanings), _best(pairs, self._meanings)
        by_purpose = _best(logits, self._purposes), _best(pairs, self._purposes)
        return (
            recipe.ranking * ranking_loss(logits, pairs)
            + recipe.meaning * (ranking_loss(*by_meaning) + ranking_loss(*by_purpose))
            + recipe.rivalry * rivalry_loss(*by_meaning, group)
            + 0.3 * pair_loss(logits, pairs)
            + pair_loss(outputs.feeds, _best(of_tables, self._tables))
            + 0.2 * pair_loss(outputs.roles, _best(pairs, self._roles))
            + 0.5 * pair_loss(outputs.nothing, nothing)
        )
