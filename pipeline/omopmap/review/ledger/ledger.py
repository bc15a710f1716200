"""A source's decisions with the verdict on each item, brought up to date a few at a time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import takewhile
from typing import Self

from omopmap.matching.known import Known
from omopmap.review.ledger.items import Item, Items
from omopmap.review.ledger.verdicts import OPEN, Verdict, counts, not_replaced, resolve
from omopmap.schema.decision import Assessment, Decision, Scope, Target, Verb


@dataclass(frozen=True)
class Ledger:
    """A source's decisions, and the verdict on each item. It is immutable, so threads share it."""

    items: Items
    decisions: tuple[Decision, ...] = ()
    """Every decision, in order and as it was made."""
    assessments: Mapping[int, Assessment] = field(default_factory=dict)
    assessed: int = 0
    undone: Mapping[int, int] = field(default_factory=dict)
    """For each action that was undone, the number of the undo."""
    actions: Mapping[str, tuple[Decision, ...]] = field(default_factory=dict)
    """The first decision of each action of each steward, apart from undos and imports."""
    carried: Mapping[Item, tuple[Decision, ...]] = field(default_factory=dict)
    """Each item's decisions that still apply to this version, with its CDM's field names."""
    outdated: Mapping[Item, tuple[Decision, ...]] = field(default_factory=dict)
    """Each item's decisions that no longer apply, because it changed or their field is gone."""
    verdicts: Mapping[Item, Verdict] = field(default_factory=dict)

    def verdict(self, scope: Scope, position: int) -> Verdict:
        """The verdict on an item; `OPEN` if no one has decided on it."""
        return self.verdicts.get(Item(scope, position), OPEN)

    def in_force(self, item: Item) -> list[Decision]:
        """The item's decisions that hold and were not undone."""
        return [d for d in self.carried.get(item, ()) if d.action not in self.undone]

    def bearing_on(self, item: Item) -> list[Decision]:
        """The item's decisions, undone or not, with each "feeds none" that settles it."""
        found = list(self.carried.get(item, ()))
        if item.scope is Scope.COLUMN:
            table = Item(Scope.TABLE, self.items.version.dictionary.table_of[item.position])
            found += [d for d in self.carried.get(table, ()) if self.items.covers(d, item.position)]
        return [decision for decision in found if counts(decision)]

    def undone_since(self, item: Item, revision: int) -> bool:
        """Whether a decision on the item was undone after the first `revision` decisions."""
        return any(self.undone.get(d.action, 0) > revision for d in self.bearing_on(item))

    def changed_since(self, item: Item, revision: int) -> bool:
        """Whether the item was decided on, or that was undone, after the first `revision`."""
        decided = any(decision.number > revision for decision in self.bearing_on(item))
        return decided or self.undone_since(item, revision)

    def last_action(self, steward: str, revision: int | None = None) -> list[Decision]:
        """The decisions that the steward's undo would withdraw, now or at an earlier revision."""
        revision = len(self.decisions) if revision is None else revision
        own = (first.action for first in reversed(self.actions.get(steward, ())))
        last = next((n for n in own if n <= revision < self.undone.get(n, revision + 1)), 0)
        return list(takewhile(lambda d: d.action == last, self.decisions[last - 1 :]))

    def earlier(self, item: Item) -> Decision | None:
        """If the item has no answer, the last one that a change of dictionary or CDM set aside."""
        return self.verdict(*item).earlier

    def chance(self, decision: Decision, target: Target) -> float | None:
        """The probability that `decision` is right about `target`; None until it is assessed."""
        if not (assessment := self.assessments.get(decision.number)):
            return None
        keys = [named.key for named in (*decision.targets, *decision.rejected)]
        return assessment.probabilities[keys.index(target.key)]

    @cached_property
    def columns(self) -> dict[int, Verdict]:
        """The verdicts on columns, by position."""
        return {i: v for (scope, i), v in self.verdicts.items() if scope is Scope.COLUMN}

    @cached_property
    def codes(self) -> dict[int, Verdict]:
        """The verdicts on codes, by position."""
        return {at: v for (scope, at), v in self.verdicts.items() if scope is Scope.CODE}

    @cached_property
    def known(self) -> Known:
        """The settled answers, for the matcher to learn from.

        A table's "feeds none" counts only while all its columns map to nothing.
        """
        columns = {i: verdict.chosen for i, verdict in self.columns.items() if verdict.targets}
        rejected = [(i, j) for i, v in self.columns.items() for j in v.rejected if not v.disputed]
        tables = {
            t: verdict.chosen
            for t, span in enumerate(self.items.spans)
            if (verdict := self.verdict(Scope.TABLE, t)).settled
            if verdict.chosen or all(columns.get(i) == verdict.chosen for i in span)
        }
        return Known(columns, frozenset(rejected), tables)

    @cached_property
    def disputed(self) -> frozenset[int]:
        """The positions of the disputed columns."""
        return frozenset(i for i, verdict in self.columns.items() if verdict.disputed)

    @cached_property
    def disputes(self) -> int:
        """How many items of any scope are in dispute."""
        return sum(verdict.disputed for verdict in self.verdicts.values())

    @cached_property
    def held(self) -> frozenset[int]:
        """The open columns that the matcher may not settle.

        A person has begun them, or their answer was set aside by a change.
        """
        begun = (i for i, v in self.columns.items() if (v.standing or v.earlier) and not v.answers)
        return frozenset(begun) - self.disputed

    def extended(
        self, decisions: Sequence[Decision], assessments: Mapping[int, Assessment]
    ) -> Self:
        """A new ledger with `decisions` added, and `assessments` in place of its own."""
        every = (*self.decisions, *decisions)
        carried, outdated, actions = dict(self.carried), dict(self.outdated), dict(self.actions)
        undone = {d.undoes: d.number for d in decisions if d.verb is Verb.UNDO}
        touched = [d for d in every[min(undone) - 1 :] if d.action in undone] if undone else []
        if assessments is not self.assessments:
            changed = _doubts(assessments) ^ _doubts(self.assessments)
            touched += [every[number - 1] for number in changed if number <= len(every)]
        for decision in decisions:
            if decision.verb is Verb.UNDO:
                continue
            touched.append(decision)
            if decision.number == decision.action and not decision.origin.unattended:
                name = decision.steward.name
                actions[name] = (*actions.get(name, ()), decision)
            if not (item := self.items.find(decision)):
                continue
            if kept := self.items.carry(decision, item):
                carried[item] = (*carried.get(item, ()), kept)
            if kept is None or kept.verb is not decision.verb:
                outdated[item] = (*outdated.get(item, ()), decision)
        ledger = replace(
            self,
            decisions=every,
            assessments=assessments,
            undone={**undone, **self.undone},
            actions=actions,
            carried=carried,
            outdated=outdated,
        )
        items = {item for decision in touched if (item := self.items.find(decision))}
        return replace(ledger, verdicts=ledger._resolved(items))

    def _resolved(self, touched: set[Item]) -> dict[Item, Verdict]:
        """The verdicts, worked out again for `touched`.

        Tables come first, since "feeds none" is an answer on their columns.
        """
        verdicts = dict(self.verdicts)
        columns = {position for scope, position in touched if scope is Scope.COLUMN}
        for item in touched:
            if item.scope is not Scope.COLUMN:
                verdicts[item] = self._verdict(item)
            if item.scope is Scope.TABLE:
                said = (*self.carried.get(item, ()), *self.outdated.get(item, ()))
                if any(decision.covers for decision in said):
                    columns.update(self.items.spans[item.position])
        table_of = self.items.version.dictionary.table_of
        for i in columns:
            item, table = Item(Scope.COLUMN, i), verdicts.get(Item(Scope.TABLE, table_of[i]), OPEN)
            answers = table.answers if table.settled else ()
            implied = [d for d in answers if self.items.covers(d, i)]
            former = self.items.former_fingerprints(i)
            lapsed = [d for d in (*answers, table.earlier) if d and not former.isdisjoint(d.covers)]
            verdicts[item] = self._verdict(item, implied, lapsed)
        return verdicts

    def _verdict(
        self, item: Item, implied: Sequence[Decision] = (), lapsed: Sequence[Decision] = ()
    ) -> Verdict:
        """Work out an item's verdict.

        For a column, `implied` holds its table's "feeds none" if that settles it, and `lapsed` if
        that settled it before it changed.
        """
        decisions = sorted([*self.in_force(item), *implied], key=_number)
        verdict = resolve(decisions, self.assessments, self.items)
        if verdict.answers or not (lapsed or item in self.outdated):
            return verdict
        outdated = (d for d in self.outdated.get(item, ()) if d.action not in self.undone)
        standing = not_replaced(sorted([*outdated, *lapsed], key=_number))
        if not (earlier := next((d for d in reversed(standing) if d.verb is Verb.ANSWER), None)):
            return verdict
        later = (d for d in verdict.standing if d.number >= earlier.number)
        untouched = all(decision.verb is Verb.REJECT for decision in later)
        inherited = self.items.inherit(earlier, item) if untouched else None
        return replace(verdict, earlier=earlier, inherited=inherited)


def _number(decision: Decision) -> int:
    return decision.number


def _doubts(assessments: Mapping[int, Assessment]) -> set[int]:
    return {number for number, assessment in assessments.items() if assessment.doubted}
