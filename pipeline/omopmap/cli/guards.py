"""Typer's command classes, changed so that they never echo a password."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from typer import BadParameter, TyperException
from typer.core import TyperCommand, TyperGroup

from omopmap.redaction import holds_secret, redact


class RedactingGroup(TyperGroup):
    """Redacts usage errors, which quote the argument at fault."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        with _redacting():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        with _redacting():
            return super().invoke(ctx)


class PathCheckingCommand(TyperCommand):
    """Refuses a connection string where a path belongs, so that no file is named after one."""

    def invoke(self, ctx: Any) -> Any:
        for name, given in ctx.params.items():
            if isinstance(given, Path) and holds_secret(str(given)):
                problem = "This looks like a connection string with a password. Give a full path."
                raise BadParameter(problem, ctx, param_hint=name)
        return super().invoke(ctx)


@contextmanager
def _redacting() -> Iterator[None]:
    try:
        yield
    except TyperException as error:
        error.message = redact(error.message)
        raise
