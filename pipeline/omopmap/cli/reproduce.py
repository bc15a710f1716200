"""`omopmap reproduce`: the SMAT paper's experiment."""

import json
from collections import defaultdict
from dataclasses import asdict
from pathlib import Path
from statistics import mean, stdev
from typing import Annotated

import typer

from omopmap.cli.options import DataOption, ModelOption, load_matcher
from omopmap.cli.saving import ForceOption, data_inputs, model_inputs
from omopmap.extras import require_train_extra
from omopmap.service.output import Output
from omopmap.training.paper.variants import Source, Variant


def reproduce(
    data: DataOption,
    out: Annotated[
        Path, typer.Option(dir_okay=False, help="A JSON line for each trial, as it ends.")
    ] = Path("reproduction.jsonl"),
    model: ModelOption = "bundled",
    source: Annotated[list[Source] | None, typer.Option(help="Only these; may repeat.")] = None,
    variant: Annotated[list[Variant] | None, typer.Option(help="Only these; may repeat.")] = None,
    seed: Annotated[
        list[int] | None,
        typer.Option(min=0, max=2**32 - 1, help="These splits instead of 0 to 4; may repeat."),
    ] = None,
    glove: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="GloVe-300 as text; else roberta-base."),
    ] = None,
    force: ForceOption = False,
) -> None:
    """Run SMAT as published, its four ablations and our best on OMAP's random split.

    The variant `best` needs a model that has not seen the source.
    """
    require_train_extra("Reproducing the paper", "spacy")
    from omopmap.training.paper.experiment import Experiment

    assert data is not None  # The option is required.
    inputs = [*data_inputs(data), *model_inputs(model), *filter(None, [glove])]
    output = Output(out.parent, inputs, force)
    output.check(out.name)
    experiment = Experiment(data, load_matcher(model), glove)
    sources = [s for s in Source if not source or s in source]
    variants = [v for v in Variant if not variant or v in variant]
    lines, f1 = "", defaultdict(list)
    for trial in experiment.run(sources, variants, seed or range(5)):
        lines += json.dumps(asdict(trial)) + "\n"
        output.write({out.name: lines.encode()})
        f1[trial.source, trial.variant].append(100 * trial.f1)
        typer.echo(f"{trial.source}, {trial.variant}, split {trial.seed}: {trial.f1:.1%}", err=True)

    typer.echo(f"{'F1, mean and s.d.':18}" + "".join(f"{s:>14}" for s in sources))
    for v in variants:
        typer.echo(f"{v:18}" + "".join(f"{_summary(f1[s, v]):>14}" for s in sources))


def _summary(values: list[float]) -> str:
    return f"{mean(values):.1f}" + (f" ± {stdev(values):4.1f}" if len(values) > 1 else "")
