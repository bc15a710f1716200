"""`python -m omopmap.training.coding CONCEPTS OUT`: train the names' encoder and the ranker."""

from pathlib import Path

import typer

from omopmap.training.coding.train import train_coding
from omopmap_models.names.fitting import NameRecipe


def main(concepts: Path, out: Path, steps: int = NameRecipe.steps) -> None:
    """Train on the `amsterdam_*` lists and the pool in CONCEPTS, and on the invented lists."""
    train_coding(concepts, out, NameRecipe(steps=steps))


if __name__ == "__main__":
    typer.run(main)
