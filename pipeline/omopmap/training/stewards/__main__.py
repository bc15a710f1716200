"""`python -m omopmap.training.stewards [OUT]`"""

from pathlib import Path
from typing import Annotated

import typer

from omopmap.extras import MissingExtraError, require_train_extra
from omopmap_models.powarematch.runtime import BUNDLED


def main(out: Annotated[Path, typer.Argument(file_okay=False)] = BUNDLED) -> None:
    """Train the starting calibrator on simulated stewards; by default, replace the bundled one."""
    try:
        require_train_extra("Training")
    except MissingExtraError as error:
        typer.echo(error, err=True)
        raise typer.Exit(2) from None
    import torch

    from omopmap.training.stewards.starting import train_starting

    torch.set_num_threads(1)
    train_starting(out)


if __name__ == "__main__":
    typer.run(main)
