"""Printing lines that hold users' text."""

import re
from collections.abc import Sequence

import typer


def say(*lines: str, err: bool = False) -> None:
    """Print each as one line, without the control characters that could drive the terminal."""
    if lines:
        text = "\n".join(re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", line) for line in lines)
        # In UTF-8 whatever the locale, which may have no way to write a dictionary's language.
        typer.echo(text.encode(errors="replace"), err=err)


def show(title: str, lines: Sequence[str], most: int | None = None) -> None:
    """A titled list of at `most` so many lines, or nothing where it is empty."""
    if lines:
        shown = lines[:most]
        rest = [f"... and {len(lines) - len(shown):,} more"] if len(shown) < len(lines) else []
        say(f"{title} ({len(lines):,}):", *(f"  {line}" for line in (*shown, *rest)))


def confirm(question: str) -> bool:
    """No answer, as without a terminal, is a no."""
    try:
        return typer.confirm(question)
    except typer.Abort:
        return False
