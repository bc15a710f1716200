"""The answers that other sources' releases hold, which are offered for like codes."""

from collections import defaultdict
from functools import lru_cache

from omopmap.coding import Precedent
from omopmap.schema.codes import Code
from omopmap.schema.source import Source
from omopmap.store.releases import list_releases, load_release
from omopmap.store.sources import get_source, list_sources
from omopmap.store.workspace import Workspace

Lenders = tuple[tuple[str, int], ...]
"""The name and newest release of each source whose answers are offered."""


def lenders_to(workspace: Workspace, source: Source) -> Lenders:
    """The other sources that have signed value maps, and have not opted out of training."""
    others = (other for other in list_sources(workspace) if other.trains and other.id != source.id)
    newest = ((other, m) for other in others for m in list_releases(workspace, other)[-1:])
    return tuple((other.name, m.release) for other, m in newest if m.progress.codes_reviewed)


def withheld_from(workspace: Workspace, source: Source) -> tuple[str, ...]:
    """The other sources that are opted out or archived, whose answers it may have been offered."""
    opted_out = (s for s in list_sources(workspace) if not s.trains)
    others = (s for s in (*opted_out, *list_sources(workspace, archived=True)) if s.id != source.id)
    signed = (m for other in others for m in list_releases(workspace, other))
    return tuple(sorted({m.source for m in signed if m.progress.codes_reviewed}))


@lru_cache(maxsize=4)
def precedents_of(workspace: Workspace, lenders: Lenders) -> list[Precedent]:
    """Each code that those releases give a concept."""
    found = defaultdict(list)
    for name, number in lenders:
        for row in load_release(workspace, get_source(workspace, name), number).values:
            if row.concept_id:
                code = Code(row.code or row.source_column, row.name, row.context)
                found[name, row.source, row.field, code].append(row.concept_id)
    return [Precedent(code, tuple(ids), name) for (name, *_, code), ids in found.items()]
