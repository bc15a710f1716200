"""The workspace's vocabulary as a page may use it: without ever indexing it."""

from collections.abc import Callable, Iterable
from functools import cache, partial

from omopmap.coding import search
from omopmap.errors import OmopmapError
from omopmap.review.codes.lists import CodeList
from omopmap.review.requests import ReviewError
from omopmap.schema.codes import Concept
from omopmap.store.workspace import Workspace
from omopmap.vocabulary import FIXED_DOMAINS, Vocabulary, indexed_vocabulary, open_vocabulary


def own_vocabulary(workspace: Workspace) -> Vocabulary | None:
    """The vocabulary of OMOPMAP_VOCABULARY, if that is set and has been indexed."""
    path = workspace.settings.vocabulary
    try:
        return indexed_vocabulary(path) if path else None
    except OmopmapError:  # `missing_vocabulary` tells why, and the fixed lists still work.
        return None


def ready_vocabulary(workspace: Workspace) -> Vocabulary:
    """The workspace's own vocabulary, or else the small fixed lists."""
    return own_vocabulary(workspace) or open_vocabulary(None)


def has_concepts(workspace: Workspace) -> Callable[[CodeList], bool]:
    """A test of whether the vocabulary at hand has the kind of concepts that a list needs."""
    own = cache(partial(own_vocabulary, workspace))  # It is looked for once, and only if need be.
    return lambda listed: bool(frozenset() < listed.allowed.domains <= FIXED_DOMAINS or own())


def missing_vocabulary(workspace: Workspace) -> str:
    """Why only the fixed lists can be used, and what to do; "" if the vocabulary is ready."""
    fixed = "so only gender, race, ethnicity, visit and type concepts are offered."
    if not (path := workspace.settings.vocabulary):
        remedy = "For any other, set `OMOPMAP_VOCABULARY` to an Athena download."
        return f"There is no vocabulary, {fixed} {remedy}"
    try:
        if indexed_vocabulary(path):
            return ""
    except OmopmapError as error:
        return f"The vocabulary cannot be used, {fixed} {error}"
    remedy = "`omopmap vocabulary`, `omopmap run` or the `omop_map` DAG indexes it."
    return f"The vocabulary is not indexed yet, {fixed} {remedy}"


def search_concepts(workspace: Workspace, listed: CodeList, text: str) -> list[Concept]:
    """The concepts that the list's codes may take, by words, a code or an id."""
    return search(text, ready_vocabulary(workspace), listed.allowed) if text.strip() else []


def chosen_concepts(workspace: Workspace, ids: Iterable[int]) -> dict[int, Concept]:
    """The concepts that a steward chose, by id. Raises ReviewError if any is unknown."""
    wanted = set(ids)
    found = ready_vocabulary(workspace).concepts(wanted)
    if unknown := wanted - found.keys():
        raise ReviewError(
            f"The vocabulary has no concept {min(unknown)}. {missing_vocabulary(workspace)}".strip()
        )
    return found
