"""Making a model folder from labelled sources."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch

from omopmap.errors import OmopmapError
from omopmap.matching.arrays import Weights
from omopmap.matching.evidence import gather_evidence
from omopmap.matching.lexicon import load_lexicon
from omopmap.matching.matcher import Matcher
from omopmap.matching.model import GRAPHS, WEIGHTS, Model, bundled_live_weights
from omopmap.matching.scores import Thresholds
from omopmap.matching.structure import Structure
from omopmap.progress import progress
from omopmap.schema.catalogue import load_cdm
from omopmap.schema.labelled import LabelledSource
from omopmap.training.matcher.calibrating import (
    Case,
    calibration_sources,
    cross_fit,
    fit_structure,
    fit_tempering,
)
from omopmap.training.matcher.fitting import Report, fit
from omopmap.training.matcher.live import fit_live
from omopmap.training.matcher.recipe import Recipe
from omopmap.training.matcher.thresholds import UNPROVEN, fix_thresholds
from omopmap.training.sources import Split, split_of
from omopmap_models.smat.export import export
from omopmap_models.smat.network import Smat, best_device
from omopmap_models.smat.torch_engine import TorchEngine

_FEWEST_FAMILIES = 4
"""A retrained model keeps its calibration unless there are this many real validation families."""


def _families(sources: Sequence[LabelledSource], earlier: Sequence[str] = ()) -> list[str]:
    return sorted({*earlier, *(source.family for source in sources)})


def cases_of(network: Smat, sources: Sequence[LabelledSource]) -> list[Case]:
    engine, cdm, lexicon = TorchEngine(network), load_cdm(), load_lexicon()
    return [
        Case(source, gather_evidence(engine, source.dictionary, cdm, lexicon))
        for source in progress(sources, "Scoring the validation sources")
    ]


def _starting_network(recipe: Recipe, start: Matcher | None) -> Smat:
    if start is None:
        return Smat.pretrained(recipe.config)
    trained = start.network()
    if not recipe.keep_encoder or trained.config.source_layers:
        return trained
    layers, facts = recipe.config.source_layers, recipe.config.facts
    network = Smat.pretrained(replace(trained.config, source_layers=layers, facts=facts))
    network.load_state_dict(trained.state_dict(), strict=False)
    return network


def calibrate(cases: Sequence[Case]) -> tuple[Structure, Thresholds, Weights]:
    """Fit all that follows the network. With no real source, live learning is the bundled one."""
    if all(case.source.invented for case in cases):
        return fit_structure(cases), UNPROVEN, bundled_live_weights()
    tempering = fit_tempering(
        (case.layout.pairs(own.pairs), case.labels, case.weight) for case, own in cross_fit(cases)
    )
    fitted = cross_fit(cases, tempering=tempering)
    unseen = [(case, own.calibrate(case.evidence, "", UNPROVEN)) for case, own in fitted]
    live = fit_live([(scores, case.labels) for case, scores in unseen])
    thresholds = fix_thresholds([(case, replace(s, live_weights=live)) for case, s in unseen])
    return fit_structure(cases, tempering=tempering), thresholds, live


def train(
    sources: Sequence[LabelledSource],
    out: Path,
    recipe: Recipe,
    *,
    start: Matcher | None = None,
    checkpoint: Path | None = None,
    report: Report | None = None,
) -> None:
    """Train on the `train` split of `sources`, calibrate on `validation`, and write to `out`.

    A model that goes on from `start` keeps its configuration, but gains the source layers if the
    recipe keeps its encoder. It counts the families of `start` as seen, and keeps its calibration
    unless there are enough real validation families to fit a new one.
    """
    splits = {Split.TRAIN, Split.TEST} if recipe.with_test else {Split.TRAIN}
    training = [source for source in sources if split_of(source) in splits]
    calibration = calibration_sources(sources)
    if not training or not (calibration or start):
        raise OmopmapError("Training needs labelled sources in the train and validation splits.")

    torch.manual_seed(recipe.seed)
    network = _starting_network(recipe, start).to(best_device())
    fit(network, training, load_cdm(), recipe, checkpoint=checkpoint, report=report)

    if start and len(_families([s for s in calibration if not s.invented])) < _FEWEST_FAMILIES:
        structure, thresholds, calibration = start.model.structure, start.model.thresholds, []
        live_weights = start.model.live_weights
    else:
        structure, thresholds, live_weights = calibrate(cases_of(network, calibration))
    weights, graphs = network.weights(), export(network.cpu())
    Model(
        network.config,
        structure,
        thresholds,
        trained_on=_families(training, start.model.trained_on if start else ()),
        calibrated_on=_families(calibration, start.model.calibrated_on if start else ()),
        weights_sha256=hashlib.sha256(weights).hexdigest(),
        live_weights=live_weights,
        graphs_sha256=graphs.sha256,
    ).save(out, {WEIGHTS: weights, **{n: g for n, g in zip(GRAPHS, graphs, strict=True) if g}})
