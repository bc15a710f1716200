"""Reading a source's decisions into a ledger."""

from dataclasses import replace
from datetime import datetime
from itertools import chain, pairwise, takewhile

from sqlalchemy import func, select

from omopmap.review.ledger.items import Items
from omopmap.review.ledger.ledger import Ledger
from omopmap.review.ledger.lineage import Lineage
from omopmap.schema.dictionary import Dictionary
from omopmap.schema.source import Source, Version
from omopmap.store import records
from omopmap.store.codes import load_codes
from omopmap.store.decisions import read_assessments, read_decisions
from omopmap.store.tables import code_lists, versions
from omopmap.store.workspace import Workspace


def load_ledger(workspace: Workspace, source: Source, version: Version) -> Ledger:
    """All the decisions of `source`, as they apply to one version of its dictionary."""
    return update_ledger(workspace, source, Ledger(_items(workspace, source, version)))


def load_ledger_as_of(
    workspace: Workspace, source: Source, version: Version, number: int
) -> Ledger:
    """The same, with only the decisions and codes that there were when version `number` came."""
    with workspace.database.read() as connection:
        added_at = select(versions.c.added_at).filter_by(source=source.id, number=number)
        moment: datetime = connection.execute(added_at).scalar_one()
        lists = select(func.count()).where(
            code_lists.c.source == source.id, code_lists.c.added_at <= moment
        )
        then = replace(source, listed=connection.execute(lists).scalar_one())
    decisions = takewhile(lambda d: d.at <= moment, read_decisions(workspace, source))
    return Ledger(_items(workspace, then, version)).extended(list(decisions), {})


def update_ledger(workspace: Workspace, source: Source, ledger: Ledger) -> Ledger:
    """`ledger` with the decisions and assessments that `source` has had since."""
    if source.revision <= len(ledger.decisions) and source.assessed <= ledger.assessed:
        return ledger
    decisions = read_decisions(workspace, source, len(ledger.decisions))
    if source.assessed <= ledger.assessed:
        return ledger.extended(decisions, ledger.assessments)
    ledger = ledger.extended(decisions, read_assessments(workspace, source))
    return replace(ledger, assessed=source.assessed)


def _items(workspace: Workspace, source: Source, version: Version) -> Items:
    return Items(version, load_codes(workspace, source), _lineage(workspace, source, version))


def _lineage(workspace: Workspace, source: Source, version: Version) -> Lineage:
    """Trace the version's tables and columns through the versions before it."""
    before = select(versions.c.dictionary).where(
        versions.c.source == source.id, versions.c.number < version.number
    )
    lineage = Lineage()
    with workspace.database.read() as connection:
        texts = connection.scalars(before.order_by(versions.c.number))
        stored = (records.load(Dictionary, text) for text in texts)
        for old, new in pairwise(chain(stored, [version.dictionary])):
            lineage = lineage.then(old, new)
    return lineage
