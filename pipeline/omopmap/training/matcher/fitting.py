"""Training the `default` network."""

from collections.abc import Callable, Sequence
from pathlib import Path
from random import Random

import numpy as np
import torch
from torch import Tensor

from omopmap.matching.lexicon import load_lexicon
from omopmap.matching.roles import ROLES, role_of
from omopmap.matching.texts import cdm_texts
from omopmap.progress import progress
from omopmap.schema.cdm import Cdm
from omopmap.schema.labelled import LabelledSource
from omopmap.training.labels import Labels, any_of, nothing_labels
from omopmap.training.matcher.batches import TrainingBatch, draw_batch, labelled_tables
from omopmap.training.matcher.checkpoint import TrainingState
from omopmap.training.matcher.recipe import Recipe
from omopmap_models.smat.losses import pair_loss, ranking_loss
from omopmap_models.smat.network import Smat
from omopmap_models.smat.outputs import Outputs

Report = Callable[[int, float], None]
"""A callback that gets the number of steps done and the latest loss."""

_CDM_SLICES = 6
"""Each step re-encodes one in this many of the CDM's texts, which are most of its tokens."""
_REPORT_EVERY = 10
_SAVE_EVERY = 50


def _loss(outputs: Outputs[Tensor], batch: TrainingBatch, cdm: Cdm, recipe: Recipe) -> Tensor:
    def known(labels: Labels) -> Tensor:
        return torch.from_numpy(labels).to(outputs.pairs.device, non_blocking=True)

    is_table = (batch.group == np.arange(len(batch.group)))[:, None]
    of_tables, of_columns = (
        np.where(is_table, batch.labels, -1),
        np.where(is_table, -1, batch.labels),
    )
    pairs = known(of_columns)
    feeds = known(any_of(of_tables, cdm.table_of, len(cdm.tables)))
    roles = known(any_of(of_columns, [role_of(field) for field in cdm.fields], len(ROLES)))
    nothing = known(nothing_labels(batch.labels))
    return (
        recipe.ranking * ranking_loss(outputs.pairs, pairs)
        + 0.3 * pair_loss(outputs.pairs, pairs)
        + pair_loss(outputs.feeds, feeds)
        + 0.2 * pair_loss(outputs.roles, roles)
        + 0.5 * pair_loss(outputs.nothing, nothing)
    )


def _pretrained(network: Smat) -> list[torch.nn.Parameter]:
    return [p for p in network.embeddings.parameters() if p.requires_grad]


def _optimiser(network: Smat, rate: float) -> torch.optim.Optimizer:
    new = [p for name, p in network.trainable().items() if not name.startswith("embeddings.")]
    groups = [{"params": _pretrained(network), "peak": rate}, {"params": new, "peak": 3 * rate}]
    return torch.optim.AdamW(groups, fused=True)


def _learn(state: TrainingState, batch: TrainingBatch, cdm: Cdm, recipe: Recipe) -> Tensor:
    network, device = state.network.train(), state.network.device
    turn = slice(state.step % _CDM_SLICES, None, _CDM_SLICES)
    group = torch.from_numpy(batch.group).to(device)
    with torch.autocast(device.type, torch.bfloat16, enabled=device.type == "cuda"):
        vectors = network.encode(batch.texts + cdm_texts(cdm)[turn])
        rows, targets = vectors[: len(group)], state.targets.clone()
        targets[turn] = vectors[len(group) :]
        outputs = network(rows, group, *targets.tensor_split([len(cdm.fields)]))
    loss = _loss(outputs, batch, cdm, recipe)

    state.optimiser.zero_grad()
    torch.autograd.backward(loss)
    torch.nn.utils.clip_grad_norm_(network.trainable().values(), 1.0)
    warm_up, decay = (state.step + 1) / (0.06 * recipe.steps), 1 - state.step / recipe.steps
    for parameters in state.optimiser.param_groups:
        parameters["lr"] = parameters["peak"] * min(warm_up, decay)
    state.optimiser.step()
    state.targets, state.step = targets.detach(), state.step + 1
    return loss.detach()


def fit(
    network: Smat,
    sources: Sequence[LabelledSource],
    cdm: Cdm,
    recipe: Recipe,
    *,
    checkpoint: Path | None = None,
    report: Report | None = None,
) -> None:
    """Train `network` in place, in mixed precision on a GPU.

    Each step has its own seed, so resuming from `checkpoint` gives the same result as an unbroken
    run.
    """
    lexicon = load_lexicon()
    examples = [example for source in sources for example in labelled_tables(source, cdm)]
    with torch.no_grad():
        targets = network.eval().encode(cdm_texts(cdm))
    state = TrainingState(network, _optimiser(network, recipe.rate), targets)
    start = [parameter.detach().clone() for parameter in _pretrained(network)]
    if checkpoint and checkpoint.exists():
        state.restore(checkpoint)
    for number in progress(range(state.step, recipe.steps), "Training"):
        random = Random(f"{recipe.seed} {number}")
        torch.manual_seed(random.getrandbits(32))
        batch = draw_batch(examples, lexicon, random, rows=recipe.rows, augment=recipe.augment)
        loss = _learn(state, batch, cdm, recipe)
        if checkpoint and state.step % _SAVE_EVERY == 0:
            state.save(checkpoint)
        if report and (state.step % _REPORT_EVERY == 0 or state.step == recipe.steps):
            report(state.step, float(loss))
    for parameter, before in zip(_pretrained(network), start, strict=True):
        parameter.detach().lerp_(before, 1 - recipe.drift)
