"""Taking in a mapping that was made elsewhere."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from omopmap.review.ledger.items import Item, Items
from omopmap.review.ledger.ledger import Ledger
from omopmap.schema.decision import Decision, Origin, Scope, Steward, Target, Verb
from omopmap.schema.mapping import Pair, Status
from omopmap.schema.settling import ColumnRows, by_column


@dataclass(frozen=True, slots=True)
class Imported:
    """How many columns, constants and flows an import settled, proposed or passed over."""

    decided: int
    proposed: int
    unchanged: int
    """Imported before, just as they are now."""
    kept: int
    """Skipped: a steward has answered them, or the import has only a guess for a settled item."""
    reopened: int = 0
    """Codes whose answer no longer stands, since the import gave them another name."""


def imported(ledger: Ledger, pairs: Iterable[Pair], by: str) -> tuple[list[Decision], Imported]:
    """Turn `pairs` into decisions, and count them. Imports are in no steward's history.

    A column that the mapping does not settle stays open: its reviewed pairs stay reviewed, its
    guesses become proposals and its rejected pairs are ruled out. Disputed rows are left out.
    """
    now = datetime.now(UTC)
    made, unchanged, kept = [], 0, 0
    for item, own in _items(ledger.items, list(pairs)).items():
        verdict = ledger.verdict(*item)
        verb, targets, rejected = _decision_parts(own)
        by_domain = any(pair.by_domain for pair in own.rows)
        if not (targets or own.ruled_out):
            continue
        earlier = verdict.answers if verb is Verb.ANSWER else verdict.standing
        if any(not _may_replace(answer, verb, own) for answer in verdict.answers):
            kept += 1
        elif any(
            (d.targets, d.rejected, d.by_domain) == (targets, rejected, by_domain) for d in earlier
        ):
            unchanged += 1
        else:
            # Only rejections, and no earlier import to replace: keep the matcher's other guesses.
            if not (targets or verdict.standing) and len(rejected) == len(own.ruled_out):
                verb = Verb.REJECT
            about = *ledger.items.describe(item), Steward(by), now
            made.append(Decision(verb, *about, targets, rejected, by_domain, origin=Origin.IMPORT))
    verbs = [decision.verb for decision in made if decision.targets]
    decided, proposed = verbs.count(Verb.ANSWER), verbs.count(Verb.PROPOSE)
    return made, Imported(decided, proposed, unchanged, kept)


def _items(items: Items, pairs: Sequence[Pair]) -> dict[Item, ColumnRows]:
    """The rows of each column, and the reviewed rows of each constant and each flow."""
    dictionary = items.version.dictionary
    found = {Item(Scope.COLUMN, dictionary.index[n]): own for n, own in by_column(pairs).items()}
    for pair in pairs:
        if not pair.source_column and pair.status is Status.REVIEWED:
            if pair.source_table:
                item = items.flow(items.tables[pair.source], items.targets[pair.target[0], ""])
            else:
                item = Item(Scope.FIELD, items.targets[pair.target])
            found.setdefault(item, ColumnRows([])).rows.append(pair)
    return found


def _decision_parts(own: ColumnRows) -> tuple[Verb, tuple[Target, ...], tuple[Target, ...]]:
    """The verb, the targets and the rejected fields of the decision that the rows amount to."""
    verb = Verb.ANSWER if own.settled else Verb.PROPOSE
    offered = own.having(Status.REVIEWED, Status.AUTO, Status.PROPOSED)
    rejected = [] if own.settled else [pair for pair in own.ruled_out if pair.target_column]
    return verb, tuple(_target(p, verb) for p in offered), tuple(_target(p, verb) for p in rejected)


def _may_replace(answer: Decision, verb: Verb, own: ColumnRows) -> bool:
    """Whether an import may replace `answer`: only an earlier import that it redoes or rejects."""
    refuted = {pair.target for pair in own.ruled_out} & {target.key for target in answer.targets}
    return answer.origin is Origin.IMPORT and (verb is Verb.ANSWER or bool(refuted))


def _target(pair: Pair, verb: Verb) -> Target:
    finished = verb is Verb.PROPOSE and pair.status is Status.REVIEWED and bool(pair.target_column)
    return Target(*pair.target, pair.kind, finished=finished, **pair.details)
