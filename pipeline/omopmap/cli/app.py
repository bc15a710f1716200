"""The entry point. Command modules import what is heavy inside their functions."""

import sys

import typer

from omopmap.cli.up import up, user
from omopmap.cli.inspect import inspect
from omopmap.errors import OmopmapError

app = typer.Typer(
    help="Map a health database's data dictionary to the OMOP Common Data Model.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

COMMANDS = (inspect, up, user)
for command in COMMANDS:
    app.command()(command)


def main() -> None:
    try:
        app()
    except (OmopmapError, OSError) as error:
        typer.echo(error, err=True)
        sys.exit(2)
