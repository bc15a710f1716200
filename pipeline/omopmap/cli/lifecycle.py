"""`omopmap rename`, `archive`, `restore` and `delete`."""

import shlex
from typing import Annotated

import typer

from omopmap.cli.terminal import confirm, say
from omopmap.errors import OmopmapError

_Name = Annotated[str, typer.Argument(help="The source's name.")]


def rename(name: _Name, new_name: Annotated[str, typer.Argument(help="Its new name.")]) -> None:
    """Rename a source. Its decisions, releases and builds stay with it."""
    from omopmap.service.lifecycle import rename_source
    from omopmap.service.workspaces import open_workspace

    source = rename_source(open_workspace(create=False), name, new_name)
    say(f"{name} is now {source.name}.")


def archive(name: _Name) -> None:
    """Set a source aside. It can be read, but is not changed, scored, built or learned from."""
    from omopmap.service.lifecycle import archive_source
    from omopmap.service.workspaces import open_workspace

    archive_source(open_workspace(create=False), name)
    say(f"{name} is archived. `omopmap restore {shlex.quote(name)}` brings it back.")


def restore(name: _Name) -> None:
    """Bring an archived source back into use."""
    from omopmap.service.lifecycle import restore_source
    from omopmap.service.workspaces import open_workspace

    restore_source(open_workspace(create=False), name)
    say(f"{name} is restored.")


def delete(
    name: _Name, yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False
) -> None:
    """Delete a source that has no decisions and no release, for good."""
    from omopmap.service.lifecycle import delete_source, why_undeletable
    from omopmap.service.workspaces import open_workspace

    workspace = open_workspace(create=False)
    if reason := why_undeletable(workspace, name):
        raise OmopmapError(reason)
    if not yes and not confirm(f"Delete {name}, with its dictionary, scores and draft?"):
        raise OmopmapError("Nothing was deleted. Answer yes, or give --yes.")
    delete_source(workspace, name)
    say(f"{name} is deleted. The files that it was read from are not touched.")
