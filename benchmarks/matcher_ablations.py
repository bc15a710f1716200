"""What each part of the matcher adds, on the real validation sources.

    python benchmarks/matcher_ablations.py DATA OUT [--workers N] [--only NAME...]

Each variant trains a network for 600 steps (about 25 minutes on two cores, 15 seconds on an H100)
and is scored with a structure stage that was fitted without the source's family. Results are
appended to OUT/ablations.jsonl, finished variants are skipped, and the plot of accuracy against the
number of invented sources goes to OUT/sources.png.
"""

import argparse
import json
from concurrent.futures import ProcessPoolExecutor, as_completed
from contextlib import nullcontext
from dataclasses import dataclass, replace
from multiprocessing import get_context
from pathlib import Path
from random import Random
from unittest.mock import patch

import numpy as np
import torch

from omopmap.matching.lexicon import Lexicon, split_name
from omopmap.schema.catalogue import load_cdm
from omopmap.training.evaluation.measures import f1, hit_at
from omopmap.training.matcher.calibrating import calibration_sources, cross_fit
from omopmap.training.matcher.fitting import fit
from omopmap.training.matcher.recipe import Recipe
from omopmap.training.matcher.train import cases_of
from omopmap.training.sources import Split, all_sources, invented_sources, split_of
from omopmap_models.smat.config import MULTILINGUAL, Encoder
from omopmap_models.smat.network import Smat, best_device

BASE = Recipe(steps=600, rate=2e-4, drift=1)
PROPOSED = 0.2
FEATURE_GROUPS = "rivals", "role", "nothing", "place", "peers", "meaning", "habits"
ENCODERS = (
    Encoder("sentence-transformers/all-MiniLM-L12-v2", "a50ef00143b4d5391434df20ae11632588ac25be"),
    MULTILINGUAL,
    Encoder("intfloat/e5-small-v2", "ffb93f3bd4047442299a41ebb6fa998a38507c52"),
)


@dataclass(frozen=True)
class Variant:
    recipe: Recipe = BASE
    invented: int | None = None
    real: bool = True
    lexicon: bool = True


def configured(**changes):
    return Variant(replace(BASE, config=replace(BASE.config, **changes)))


VARIANTS = {
    "default": Variant(),
    "another seed": Variant(replace(BASE, seed=1)),
    "no BiLSTMs, attention or classifier": configured(units=0),
    "no table context": configured(context_layers=0),
    "no source layers": configured(source_layers=0),
    "no ranking losses": Variant(replace(BASE, ranking=0, meaning=0, rivalry=0)),
    "no loss by meaning": Variant(replace(BASE, ranking=1, meaning=0)),
    "no loss among a table's columns": Variant(replace(BASE, rivalry=0)),
    "no augmentation": Variant(replace(BASE, augment=False)),
    "no lexicon": Variant(lexicon=False),
    "no real sources": Variant(real=False),
    **{f"{count} invented sources": Variant(invented=count) for count in (20, 50, 100)},
    **{encoder.name: configured(encoder=encoder) for encoder in ENCODERS},
}


def means(grids):
    """Mean hit_at_1, hit_at_5 and f1 of (probability, labels) grids."""
    rows = [
        (hit_at(1, *grid), hit_at(5, *grid), f1(grid[0] >= PROPOSED, grid[1])) for grid in grids
    ]
    return np.mean([[ratio.value for ratio in row] for row in rows], axis=0).round(3).tolist()


def structured(cases, without=()):
    fitted = cross_fit(cases, without)
    return means((case.layout.pairs(structure.pairs), case.labels) for case, structure in fitted)


def run(name, variant, sources):
    taught = [source for source in sources if split_of(source) is Split.TRAIN]
    shipped = {source.name for source in invented_sources()}
    invented = [source for source in taught if source.name in shipped]
    Random(0).shuffle(invented)
    invented = invented[: variant.invented]
    real = [source for source in taught if variant.real and source.name not in {*shipped, "cdm"}]
    plain = patch.object(Lexicon, "spell_out", lambda _, name: " ".join(split_name(name)))
    with nullcontext() if variant.lexicon else plain:
        torch.manual_seed(variant.recipe.seed)
        network = Smat.pretrained(variant.recipe.config).to(best_device())
        fit(network, invented + real, load_cdm(), variant.recipe)
        cases = cases_of(network, calibration_sources(sources))
    result = {"variant": name, "invented": len(invented), "measures": structured(cases)}
    if name == "default":
        result["without"] = {group: structured(cases, [group]) for group in FEATURE_GROUPS}
        result["without"]["all"] = structured(cases, FEATURE_GROUPS)
    return result


def plot(results, file):
    import matplotlib.pyplot as plt

    curve = [r for r in results if r["variant"] == "default" or "invented" in r["variant"]]
    curve.sort(key=lambda result: result["invented"])
    figure, axes = plt.subplots(figsize=(6, 3.6), layout="constrained")
    for at, label in enumerate(["hit_at_1", "hit_at_5", "f1"]):
        counts = [result["invented"] for result in curve]
        axes.plot(counts, [result["measures"][at] for result in curve], "o-", label=label)
    axes.set(xlabel="Invented sources trained on", ylabel="Mean of real validation sources")
    axes.grid(alpha=0.3)
    axes.legend(loc="center right", bbox_to_anchor=(1, 0.33))
    figure.savefig(file, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--only", nargs="+", choices=VARIANTS, default=list(VARIANTS))
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    with (arguments.out / "ablations.jsonl").open("a+", buffering=1) as log:
        log.seek(0)
        results = list(map(json.loads, log))
        wanted = set(arguments.only) - {result["variant"] for result in results}
        sources = all_sources(arguments.data)
        with ProcessPoolExecutor(arguments.workers, get_context("spawn")) as pool:
            jobs = [pool.submit(run, name, VARIANTS[name], sources) for name in sorted(wanted)]
            for job in as_completed(jobs):
                results.append(job.result())
                print(json.dumps(results[-1]), file=log)
    print(*results, sep="\n")
    plot(results, arguments.out / "sources.png")


if __name__ == "__main__":
    main()
