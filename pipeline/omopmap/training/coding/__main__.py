"""`python -m omopmap.training.coding CONCEPTS OUT`: train the codes' encoder and the ranker."""

from pathlib import Path

import typer

from omopmap.training.coding.train import STEPS, train_coding


def main(concepts: Path, out: Path, steps: int = STEPS) -> None:
    """Train on the `amsterdam_*` lists and the pool in CONCEPTS, and on the invented lists."""
    train_coding(concepts, out, steps)


if __name__ == "__main__":
    typer.run(main)
