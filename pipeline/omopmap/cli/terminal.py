"""Printing lines that hold users' text."""

import re
from collections.abc import Sequence

import typer

from omopmap.redaction import hide_arguments


def say(*lines: str, err: bool = False) -> None:
    """Print each as one line, without control characters or arguments that may be secret."""
    if lines:
        text = "\n".join(re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", line) for line in lines)
        # In UTF-8 whatever the locale, which may have no way to write a dictionary's language.
        typer.echo(hide_arguments(text).encode(errors="replace"), err=err)


def show(title: str, lines: Sequence[str], most: int | None = None) -> None:
    """Print a titled list, cut off after `most` lines. An empty list prints nothing."""
    if lines:
        shown = lines[:most]
        rest = [f"... and {len(lines) - len(shown):,} more"] if len(shown) < len(lines) else []
        say(f"{title} ({len(lines):,}):", *(f"  {line}" for line in (*shown, *rest)))


def confirm(question: str) -> bool:
    """Ask a yes-or-no question. Without a terminal the answer is no."""
    try:
        return typer.confirm(question)
    except typer.Abort:
        return False
