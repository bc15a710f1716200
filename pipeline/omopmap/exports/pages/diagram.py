"""The layout of an arrow diagram: sources on the left, targets on the right."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from statistics import fmean

from omopmap.exports.wording import MEANINGS
from omopmap.schema.mapping import Pair, Status

MOST_SOURCES = 40
"""Past this, the sources with the fewest pairs share one box."""
ROW = 34
_LONGEST_LABEL = 32


@dataclass(frozen=True, slots=True)
class Box:
    name: str
    y: float

    @property
    def label(self) -> str:
        fits = len(self.name) <= _LONGEST_LABEL
        return self.name if fits else f"{self.name[: _LONGEST_LABEL - 13]}…{self.name[-12:]}"


@dataclass(frozen=True, slots=True)
class Line:
    """A line for the pairs of one status between two boxes. Each status has its own line."""

    source: Box
    target: Box
    status: Status
    pairs: int
    shift: float

    @property
    def width(self) -> float:
        return round(min(1 + float(self.pairs**0.5) / 2, 4.5), 1)


@dataclass(frozen=True, slots=True)
class Diagram:
    sources: list[Box]
    targets: list[Box]
    lines: list[Line]
    height: int


def diagram(pairs: Iterable[Pair], ends: Callable[[Pair], tuple[str, str]]) -> Diagram:
    """Lay out the lines between each pair's `ends`, with each target near what feeds it."""
    links = [(*ends(pair), pair.status) for pair in pairs]
    shown = _shown(Counter(source for source, _, _ in links))
    between: dict[tuple[str, str], Counter[Status]] = {}
    for source, target, status in links:
        between.setdefault((shown[source], target), Counter())[status] += 1

    row = {name: r for r, name in enumerate(dict.fromkeys(shown.values()))}
    fed_from: dict[str, list[int]] = {}
    for source, target, _ in links:
        fed_from.setdefault(target, []).append(row[shown[source]])
    height = ROW * max(len(row), len(fed_from))
    sources = _spread(list(row), height)
    targets = _spread(sorted(fed_from, key=lambda target: fmean(fed_from[target])), height)
    lines = [
        Line(sources[source], targets[target], status, counts[status], 6 * n - 3 * len(counts) + 3)
        for (source, target), counts in between.items()
        for n, status in enumerate(status for status in MEANINGS if status in counts)
    ]
    return Diagram(list(sources.values()), list(targets.values()), lines, height)


def _shown(sources: Counter[str]) -> dict[str, str]:
    """The name of each source's box, in the order of the boxes."""
    if len(sources) <= MOST_SOURCES:
        return {name: name for name in sources}
    busiest = dict(sources.most_common(MOST_SOURCES - 1))
    others = f"({len(sources) - len(busiest):,} others)"
    own = {name: name for name in sources if name in busiest}
    return own | {name: others for name in sources if name not in busiest}


def _spread(names: list[str], height: int) -> dict[str, Box]:
    return {
        name: Box(name, round(height * (n + 0.5) / len(names), 1)) for n, name in enumerate(names)
    }
