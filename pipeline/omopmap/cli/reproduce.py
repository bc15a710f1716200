"""`omopmap reproduce`: the SMAT paper's experiment."""

from collections import defaultdict
from pathlib import Path
from statistics import mean, stdev
from typing import Annotated

import typer

from omopmap.cli.options import DataOption, ForceOption, ModelOption
from omopmap.service.reproducing import OmapSource, Variant, run_trials


def reproduce(
    data: DataOption = None,
    out: Annotated[
        Path, typer.Option(dir_okay=False, help="A JSON line for each trial, as it ends.")
    ] = Path("reproduction.jsonl"),
    model: ModelOption = "bundled",
    source: Annotated[list[OmapSource] | None, typer.Option(help="Only these; may repeat.")] = None,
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
    sources = [s for s in OmapSource if not source or s in source]
    variants = [v for v in Variant if not variant or v in variant]
    f1 = defaultdict(list)
    for trial in run_trials(
        out, sources, variants, seed or range(5), data=data, model=model, glove=glove, force=force
    ):
        f1[trial.source, trial.variant].append(100 * trial.f1)
        typer.echo(f"{trial.source}, {trial.variant}, split {trial.seed}: {trial.f1:.1%}", err=True)

    typer.echo(f"{'F1, mean and s.d.':18}" + "".join(f"{s:>14}" for s in sources))
    for v in variants:
        typer.echo(f"{v:18}" + "".join(f"{_summary(f1[s, v]):>14}" for s in sources))


def _summary(values: list[float]) -> str:
    return f"{mean(values):.1f}" + (f" ± {stdev(values):4.1f}" if len(values) > 1 else "")
