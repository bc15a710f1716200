"""Taking in a mapping that was made elsewhere."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime

from omopmap.review.ledger.items import Item
from omopmap.review.ledger.ledger import load_ledger
from omopmap.schema.decision import Decision, Origin, Scope, Steward, Target, Verb
from omopmap.schema.mapping import Pair, Status
from omopmap.store.decisions import append
from omopmap.store.sources import Source, Version
from omopmap.store.workspace import Workspace


@dataclass(frozen=True, slots=True)
class Imported:
    """Counts of columns and constants."""

    decided: int
    proposed: int
    unchanged: int
    """Imported before, just as they are now."""
    kept: int
    """Passed over, because a steward has answered them, or only a guess came for an answer."""


def import_pairs(
    workspace: Workspace, source: Source, version: Version, pairs: Iterable[Pair], by: str
) -> Imported:
    """Record `pairs` as decisions that are marked as imported, and are no one's history.

    A column is settled only where all its pairs are `reviewed`. Otherwise it stays open, with its
    `reviewed` pairs as such and its guesses as proposals. Disputed or rejected rows are left out.
    """
    ledger, now = load_ledger(workspace, source, version), datetime.now(UTC)
    grouped = defaultdict(list)
    for pair in pairs:
        if pair.source_column:
            grouped[Item(Scope.COLUMN, version.dictionary.index[pair.source])].append(pair)
        elif pair.status is Status.REVIEWED:
            grouped[Item(Scope.FIELD, version.cdm.index[pair.target])].append(pair)
    made, unchanged, kept = [], 0, 0
    for item, rows in grouped.items():
        verb = Verb.ANSWER if all(row.status is Status.REVIEWED for row in rows) else Verb.PROPOSE
        targets = tuple(_target(row, verb) for row in rows if row.status is not Status.DISPUTED)
        if not targets:
            continue
        verdict = ledger.verdict(*item)
        if any(verb is Verb.PROPOSE or a.origin is not Origin.IMPORT for a in verdict.answers):
            kept += 1
        elif any((d.verb, d.targets) == (verb, targets) for d in verdict.standing):
            unchanged += 1
        else:
            about = ledger.items.describe(item)
            made.append(Decision(verb, *about, Steward(by), now, targets, origin=Origin.IMPORT))
    if made:
        content = source.revision, [(d.verb, d.table, d.name, d.targets) for d in made]
        append(workspace, source, made, content)
    decided = sum(decision.verb is Verb.ANSWER for decision in made)
    return Imported(decided, len(made) - decided, unchanged, kept)


def _target(pair: Pair, verb: Verb) -> Target:
    finished = verb is Verb.PROPOSE and pair.status is Status.REVIEWED and bool(pair.target_column)
    return Target(*pair.target, pair.kind, pair.group, pair.logic, pair.comment, finished=finished)
