"""Finding the matcher that a user names."""

from pathlib import Path

from omopmap.matching.matcher import Matcher


def is_registered(ref: str) -> bool:
    """Whether `ref` is an alias or a version's number. A folder of such a name is written `./3`.

    >>> [is_registered(ref) for ref in ("champion", "3", "./3", "bundled")]
    [True, True, False, False]
    """
    return ref in ("champion", "challenger") or ref.isdecimal()


def find_matcher(ref: str) -> Matcher:
    """The matcher that `ref` names: `bundled`, a folder, or a workspace's alias or version."""
    if not is_registered(ref):
        return Matcher() if ref == "bundled" else Matcher(Path(ref))
    # Imported here so that `suggest` loads no database library unless it needs a workspace.
    from omopmap.registry.champion import load_matcher
    from omopmap.store.read_only import read_workspace

    return load_matcher(read_workspace(), ref)
