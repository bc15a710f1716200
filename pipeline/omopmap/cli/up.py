"""`omopmap up` and `omopmap user`."""

from contextlib import suppress
from typing import Annotated

import typer

from omopmap.errors import OmopmapError
from omopmap.schema.roles import Role
from omopmap.settings import load_settings


def up(
    port: Annotated[
        int, typer.Option(min=1, max=65535, help="For Airflow and the review app.")
    ] = 8080,
    mlflow_port: Annotated[int, typer.Option(min=1, max=65535, help="For MLflow's UI.")] = 5000,
    mlflow: Annotated[bool, typer.Option(help="Start MLflow's UI. Training needs none.")] = True,
) -> None:
    """Start Airflow with the review app, and MLflow's UI, on this machine's loopback."""
    from omopmap.launcher.processes import interruptible
    from omopmap.launcher.servers import serving
    from omopmap.matching.language_model.server import configured_model

    settings = load_settings()
    # Read now, since a bad setting would otherwise show only in a task's log.
    if model := configured_model():
        typer.echo(f"Every source's dictionary will be sent to {model.name} at {model.url}")
    typer.echo(f"Starting in {settings.home} ...")
    with (
        suppress(KeyboardInterrupt),
        interruptible(),
        serving(settings, port, mlflow_port if mlflow else None) as servers,
    ):
        typer.echo(f"Review app  {servers.airflow}/review/\nAirflow     {servers.airflow}")
        if servers.mlflow:
            typer.echo(f"MLflow      {servers.mlflow}")
        typer.echo(
            f"Inbox       {settings.inbox}\n"
            f"Log in as   {', '.join(servers.users.roles())}\n"
            f"Passwords   {servers.users.passwords_file}\n"
            "Add a steward with `omopmap user NAME --role steward`. Ctrl-C stops everything."
        )
        servers.watch()
    typer.echo("Stopped.")


def user(
    name: Annotated[str | None, typer.Argument(help="Leave it out to list the users.")] = None,
    role: Annotated[Role | None, typer.Option(help="Add the user, or change their role.")] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Their decisions stay.")] = False,
) -> None:
    """Add, change, remove or list the users of `omopmap up`."""
    from omopmap.launcher.servers import users_of

    users = users_of(load_settings())
    if name is None and role is None and not remove:
        for each, held in users.roles().items():
            typer.echo(f"{each}\t{held}")
    elif name and role and not remove:
        typer.echo(f"The password of {name} ({role}) is {users.add(name, role)}")
    elif name and remove and not role:
        users.remove(name)
        typer.echo(f"{name} is logged out and cannot log in again. Their decisions stay.")
    else:
        raise OmopmapError("Give a user's name with either --role or --remove.")
