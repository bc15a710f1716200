"""Reading a source's decisions into a ledger."""

from dataclasses import replace

from omopmap.review.ledger.items import Items
from omopmap.review.ledger.ledger import Ledger
from omopmap.schema.source import Source, Version
from omopmap.store.codes import load_codes
from omopmap.store.decisions import read_assessments, read_decisions
from omopmap.store.workspace import Workspace


def load_ledger(workspace: Workspace, source: Source, version: Version) -> Ledger:
    """All the decisions of `source`, as they apply to one version of its dictionary."""
    return update_ledger(workspace, source, Ledger(Items(version, load_codes(workspace, source))))


def update_ledger(workspace: Workspace, source: Source, ledger: Ledger) -> Ledger:
    """`ledger` with the decisions and assessments that `source` has had since."""
    if source.revision <= len(ledger.decisions) and source.assessed <= ledger.assessed:
        return ledger
    decisions = read_decisions(workspace, source, len(ledger.decisions))
    if source.assessed <= ledger.assessed:
        return ledger.extended(decisions, ledger.assessments)
    ledger = ledger.extended(decisions, read_assessments(workspace, source))
    return replace(ledger, assessed=source.assessed)
