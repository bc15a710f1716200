"""Training the `default` network."""

from collections.abc import Callable, Sequence
from pathlib import Path
from random import Random

import torch
from torch import Tensor

from omopmap.matching.lexicon import load_lexicon
from omopmap.matching.texts import cdm_texts
from omopmap.progress import progress
from omopmap.schema.cdm import Cdm
from omopmap.schema.labelled import LabelledSource
from omopmap.training.matcher.batches import Batches, TrainingBatch
from omopmap.training.matcher.checkpoint import TrainingState
from omopmap.training.matcher.objective import MatcherObjective
from omopmap.training.matcher.recipe import Recipe
from omopmap_models.smat.network import Smat, has_bfloat16

Report = Callable[[int, float], None]
"""A callback that gets the number of steps done and the latest loss."""

_CDM_SLICES = 12
"""Each step re-encodes one in this many of the CDM's texts, which are most of its tokens."""
_REPORT_EVERY = 10
_SAVE_EVERY = 50


def _is_new(name: str, recipe: Recipe) -> bool:
    """Whether the named weight starts untrained."""
    return name.startswith("source.") if recipe.keep_encoder else not name.startswith("embeddings.")


def _optimiser(network: Smat, recipe: Recipe) -> torch.optim.Optimizer:
    weights = network.trainable().items()
    groups = [
        {"params": [p for name, p in weights if _is_new(name, recipe) == new], "peak": peak}
        for new, peak in ((False, recipe.rate), (True, 3 * recipe.rate))
    ]
    return torch.optim.AdamW(groups, fused=True)


def _learn(
    state: TrainingState,
    batch: TrainingBatch,
    cdm: Cdm,
    objective: MatcherObjective,
    recipe: Recipe,
) -> Tensor:
    network, device = state.network.train(), state.network.device
    turn = slice(0) if recipe.keep_encoder else slice(state.step % _CDM_SLICES, None, _CDM_SLICES)
    group = torch.from_numpy(batch.group).to(device)
    with torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16(device)):
        with torch.set_grad_enabled(not recipe.keep_encoder):
            vectors = network.encode(batch.texts + cdm_texts(cdm)[turn])
        rows, targets = vectors[: len(group)], state.targets.clone()
        targets[turn] = vectors[len(group) :]
        rows = network.relate(rows, *(torch.from_numpy(a).to(device) for a in batch.outline))
        outputs = network(rows, group, *targets.tensor_split([len(cdm.fields)]))
    loss = objective(outputs, batch)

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
    """Train `network` in place, in mixed precision where the device is quick at it.

    Each step has its own seed, so resuming from `checkpoint` gives the same result as an unbroken
    run.
    """
    batches = Batches(sources, cdm, load_lexicon())
    objective = MatcherObjective(cdm, recipe, network.device)
    with torch.no_grad():
        targets = network.eval().encode(cdm_texts(cdm))
    state = TrainingState(network, _optimiser(network, recipe), targets)
    pretrained = state.optimiser.param_groups[0]["params"]
    start = [parameter.detach().clone() for parameter in pretrained]
    if checkpoint and checkpoint.exists():
        state.restore(checkpoint)
    for number in progress(range(state.step, recipe.steps), "Training"):
        random = Random(f"{recipe.seed} {number}")
        torch.manual_seed(random.getrandbits(32))
        batch = batches.draw(random, rows=recipe.rows, altered=recipe.augment)
        loss = _learn(state, batch, cdm, objective, recipe)
        if checkpoint and state.step % _SAVE_EVERY == 0:
            state.save(checkpoint)
        if report and (state.step % _REPORT_EVERY == 0 or state.step == recipe.steps):
            report(state.step, float(loss))
    for parameter, before in zip(pretrained, start, strict=True):
        parameter.detach().lerp_(before, 1 - recipe.drift)
