"""`omopmap train`."""

from pathlib import Path
from typing import Annotated

import typer

from omopmap.cli.options import DataOption, ForceOption
from omopmap.cli.terminal import say


def train(
    out: Annotated[Path, typer.Option(file_okay=False, help="The model folder to write.")],
    data: DataOption = None,
    with_test: Annotated[
        bool, typer.Option("--with-test", help="Train on the test families too.")
    ] = False,
    start: Annotated[
        Path | None,
        typer.Option(help="A model folder to go on from, keeping its encoder. It is faster."),
    ] = None,
    multilingual: Annotated[
        bool, typer.Option("--multilingual", help="Use a slower encoder that knows 50 languages.")
    ] = False,
    steps: Annotated[
        int | None, typer.Option(min=1, help="Of the first stage, instead of 1,200.")
    ] = None,
    seed: int = 0,
    force: ForceOption = False,
) -> None:
    """Train and calibrate a matcher. Run it again to go on after an interruption."""
    from omopmap.service.training import train_matcher

    model = train_matcher(
        out,
        data=data,
        with_test=with_test,
        start=start,
        multilingual=multilingual,
        steps=steps,
        seed=seed,
        force=force,
    )
    say(
        f"Wrote model {model.digest} to {out}: trained on {len(model.trained_on)} "
        f"families, calibrated on {len(model.calibrated_on)}."
    )
