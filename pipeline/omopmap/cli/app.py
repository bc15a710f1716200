"""The entry point. Command modules import what is heavy inside their functions."""

import atexit
import gc
import sys
import traceback
from typing import Annotated

import typer

from omopmap.cli.add import add
from omopmap.cli.build import build
from omopmap.cli.codes import codes
from omopmap.cli.dag import dag
from omopmap.cli.diff import diff
from omopmap.cli.evaluate import evaluate
from omopmap.cli.export import export
from omopmap.cli.guards import PathCheckingCommand, RedactingGroup
from omopmap.cli.inspect import inspect
from omopmap.cli.lifecycle import archive, delete, rename, restore
from omopmap.cli.promote import promote
from omopmap.cli.prompts import prompts
from omopmap.cli.publish import publish
from omopmap.cli.reproduce import reproduce
from omopmap.cli.run import run
from omopmap.cli.status import status
from omopmap.cli.suggest import suggest
from omopmap.cli.terminal import say
from omopmap.cli.train import train
from omopmap.cli.up import up, user
from omopmap.cli.vocabulary import vocabulary
from omopmap.errors import OmopmapError
from omopmap.redaction import redact

app = typer.Typer(
    cls=RedactingGroup,
    help="Map a health database's data dictionary to the OMOP Common Data Model.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

COMMANDS = (
    inspect,
    suggest,
    codes,
    prompts,
    add,
    run,
    status,
    publish,
    export,
    vocabulary,
    build,
    diff,
    rename,
    archive,
    restore,
    delete,
    up,
    user,
    dag,
    train,
    evaluate,
    promote,
    reproduce,
)
for command in COMMANDS:
    app.command(cls=PathCheckingCommand)(command)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        say(f"omopmap {version('omopmap')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # Collect garbage less often. A command makes many long-lived objects, and scanning them would
    # take a fifth of its time.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    try:
        app()
    except (OmopmapError, OSError) as error:
        say(*redact(str(error)).split("\n"), err=True)
        sys.exit(2)
    except Exception as error:
        if error.args == ("Query interrupted",):  # How DuckDB reports a Ctrl-C.
            sys.exit(130)
        say(*redact(traceback.format_exc()).splitlines(), err=True)
        sys.exit(1)
