"""The lines of a card. Each is a meaning, with its single fields behind it."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from omopmap.matching.known import Known
from omopmap.matching.live import LiveScores
from omopmap.matching.reasons import reason
from omopmap.review.answers import as_pattern, usual_target
from omopmap.review.meanings import meaning_targets
from omopmap.review.state import Review
from omopmap.schema.decision import Target
from omopmap.schema.meanings import Meaning


@dataclass(frozen=True, slots=True)
class CardRow:
    """One field of a line."""

    field: int
    target: Target
    """What ticking it saves, apart from the note that the card has for all its pairs."""
    usual: bool
    """Whether a tick on its line ticks it."""


@dataclass(frozen=True, slots=True)
class CardLine:
    """A meaning that the column may have."""

    meaning: Meaning
    field: int
    """The likeliest of its fields."""
    probability: float
    reason: str
    rows: tuple[CardRow, ...]
    selected: bool
    """Whether it is ticked: it is in the answer, an import's proposal or the matcher's guess."""
    repeat: int = 0
    """0, or 1, 2 and so on for the further groups in which the answer has this meaning."""

    @property
    def targets(self) -> list[Target]:
        """What one tick on it saves."""
        return [row.target for row in self.rows if row.usual]


@dataclass(frozen=True)
class LineMaker:
    """Makes the lines of one card."""

    review: Review
    scores: LiveScores
    known: Known
    column: int
    series: bool
    """Whether the card is for a series, so that its lines show `{n}` for the column's number."""
    targets: Sequence[Target]
    """The targets that are ticked."""
    by_domain: bool
    hidden: Collection[int] = ()
    """The fields that were rejected."""

    def ticked(self) -> list[CardLine]:
        """The lines of `targets`, the likeliest first."""
        lines, repeats = [], Counter[Meaning]()
        for folded in self.review.meanings.fold(self.targets, self.by_domain):
            if meaning := folded.meaning:
                line = self._line(meaning, folded.arrows)
                lines.append(replace(line, selected=True, repeat=repeats[meaning]))
                repeats[meaning] += 1
        return sorted(lines, key=lambda line: -line.probability)

    def unticked(self, meaning: Meaning, fields: Iterable[int] = ()) -> CardLine:
        """The line of a meaning. A tick on it ticks `fields`, or else the usual ones."""
        review, column = self.review, self.column
        targets = [usual_target(review, column, j, self.targets) for j in fields]
        targets = targets or meaning_targets(review, column, meaning, self.targets)
        return self._line(meaning, [replace(t, group=targets[0].group) for t in targets])

    def _line(self, meaning: Meaning, usual: Sequence[Target]) -> CardLine:
        rows, chances = tuple(self._rows(meaning, usual)), self.scores.probability[self.column]
        best = max((row.field for row in rows), key=lambda j: chances[j])
        why = reason(self.scores, self.known, self.column, best)
        return CardLine(meaning, best, float(chances[best]), why, rows, selected=False)

    def _rows(self, meaning: Meaning, usual: Sequence[Target]) -> Iterator[CardRow]:
        review, given = self.review, {target.key: target for target in usual}
        for j in meaning.fields:
            own = given.get(review.cdm.fields[j].key)
            if own or j not in self.hidden:
                target = own or replace(usual_target(review, self.column, j), group=usual[0].group)
                shown = as_pattern(review, self.column, target) if self.series else target
                yield CardRow(j, shown, usual=bool(own))
