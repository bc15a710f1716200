"""`omopmap train`."""

import shutil
from pathlib import Path
from typing import Annotated

import typer

from omopmap.cli.options import DataOption
from omopmap.cli.saving import ForceOption, data_inputs
from omopmap.cli.terminal import say
from omopmap.extras import require_train_extra
from omopmap.service.output import Output


def train(
    out: Annotated[Path, typer.Option(file_okay=False, help="The model folder to write.")],
    data: DataOption = None,
    with_test: Annotated[
        bool, typer.Option("--with-test", help="Train on the test families too.")
    ] = False,
    steps: Annotated[int | None, typer.Option(min=1, help="Instead of the recipe's.")] = None,
    seed: int = 0,
    force: ForceOption = False,
) -> None:
    """Train and calibrate a matcher. Run it again to go on after an interruption."""
    require_train_extra("Training")
    from omopmap.matching.model import FILES

    output = Output(out, data_inputs(data), force)
    output.check(*FILES)

    from omopmap.hashing import digest
    from omopmap.matching.matcher import Matcher
    from omopmap.training.matcher import train as training
    from omopmap.training.matcher.recipe import Recipe
    from omopmap.training.sources import all_sources

    sources = all_sources(data)
    recipe = Recipe(steps=steps or Recipe().steps, with_test=with_test, seed=seed)
    job = digest(recipe, [source.digest for source in sources])
    checkpoint = out / f"checkpoint-{job}.safetensors"
    unfinished = out / ".unfinished"
    training.train(sources, unfinished, recipe, checkpoint=checkpoint)
    output.write({file.name: file.read_bytes() for file in unfinished.iterdir()})
    shutil.rmtree(unfinished)
    checkpoint.unlink(missing_ok=True)
    matcher = Matcher(out)
    say(
        f"Wrote model {matcher.model.digest} to {out}: trained on {len(matcher.model.trained_on)} "
        f"families, calibrated on {len(matcher.model.calibrated_on)}."
    )
