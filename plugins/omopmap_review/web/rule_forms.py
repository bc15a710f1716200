"""The forms for constants and for flows. Only the rows that were changed become decisions."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from omopmap.review.answers import clean_text
from omopmap.review.ledger.items import Item
from omopmap.review.requests import ReviewError
from omopmap.review.rules import TYPE_CONCEPTS, source_type, source_type_answers
from omopmap.review.state import Review
from omopmap.schema.cdm import Cdm
from omopmap.schema.decision import Answer, Scope, Target
from omopmap.schema.mapping import Kind, infer_kind
from omopmap_review.web.forms import OnColumns, Posted, find_field


class _Rules(Posted, frozen=True):
    """Each rule posts what it showed as `shown.POSITION`, and its boxes as `detail.POSITION-N`."""

    def typed(self, position: int) -> Iterator[tuple[Target, Target]]:
        """Each of a rule's targets as it was shown, and as it was posted."""
        shown = self.shown(position)
        ordered = sorted(shown.targets if shown else (), key=lambda t: (t.key, t.group))
        for n, target in enumerate(ordered):
            texts: dict[str, Any] = {name: clean_text(t) for name, t in target.details.items()}
            yield replace(target, **texts), self.filled(target, f"{position}-{n}")

    def changed(self, position: int, *added: Target) -> Answer | None:
        """The rule's whole new answer, or None if it is as it was shown."""
        rows = list(self.typed(position))
        before = frozenset(old for old, _ in rows if old.texts)
        after = frozenset(new for new in (*(new for _, new in rows), *added) if new.texts)
        return None if after == before else Answer(after)


class Constants(_Rules, frozen=True):
    """The constants form: each listed field, one more as `target` and `text`, and the type."""

    target: str = ""
    text: str = ""
    source_type: str = ""
    shown_type: str = ""

    def changes(self, review: Review) -> dict[Item, Answer]:
        found = self._type_changes(review)
        for j in range(len(review.cdm.fields)):
            if answer := self.changed(j):
                found[Item(Scope.FIELD, j)] = answer
        if text := clean_text(self.text):
            j = find_field(review.cdm, self.target)
            if any(old.texts or new.texts for old, new in self.typed(j)):
                raise ReviewError(f"{self.target} is listed above. Change it there.")
            target = Target(*review.cdm.fields[j].key, Kind.CONSTANT, expression=text)
            found[Item(Scope.FIELD, j)] = Answer(frozenset([target]))
        elif self.target.strip():
            raise ReviewError(f"Give the constant for {self.target}.")
        return found

    def _type_changes(self, review: Review) -> dict[Item, Answer]:
        if self.source_type == self.shown_type:
            return {}
        if self.source_type not in ("", *TYPE_CONCEPTS):
            raise ReviewError("Choose one of the listed types.")
        if source_type(review) not in (self.shown_type, self.source_type):
            raise ReviewError("The source's type was set meanwhile. Reload the page to see it.")
        return source_type_answers(review, self.source_type)


class FlowRules(_Rules, frozen=True):
    """A table's rules form. `field.POSITION` and `expression.POSITION-new` add a field."""

    table: int

    def changes(self, review: Review) -> dict[Item, Answer]:
        found = {}
        for c, table in enumerate(review.cdm.tables):
            item = review.ledger.items.flow(self.table, c)
            name = self.box(f"field.{item.position}")
            new = self.filled(Target(table.name, name, Kind.CONSTANT), f"{item.position}-new")
            if new.texts and new.key not in review.cdm.index:
                raise ReviewError(f"Choose the field of {table.name} that the expression is for.")
            if answer := self.changed(item.position, new):
                found[item] = answer
        return found


class RuleToCheck(OnColumns, frozen=True):
    """The boxes of one row, named `detail.row`. `column` is given for the card of a series."""

    table: int
    row: str
    cdm_table: str
    field: str = ""
    constant: bool = False

    def target(self, cdm: Cdm) -> Target:
        if not self.field:
            return self.filled(Target(self.cdm_table, "", Kind.TABLE), self.row)
        field = cdm.fields[find_field(cdm, f"{self.cdm_table}.{self.field}")]
        kind = Kind.CONSTANT if self.constant else infer_kind(field)
        return self.filled(Target(*field.key, kind), self.row)
