"""The layout of a Sankey diagram: source tables on the left, where their rows went on the right."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from statistics import fmean

from omopmap.building.result import RowCount
from omopmap.exports.pages.diagram import Box

FATES = "loaded", "filtered", "rejected"
_ALL_BANDS, _THINNEST, _LABEL, _GAP = 300, 1.5, 18, 10
"""Heights in pixels."""

_End = tuple[str, str]
"""A fate, and the name of a table or of that fate."""


@dataclass(frozen=True, slots=True)
class Node:
    """A bar at one side, centred on its box and as high as its bands together."""

    box: Box
    fate: str
    rows: int
    height: float


@dataclass(frozen=True, slots=True)
class Band:
    """The rows that went from one node to another, with the heights at which it meets each."""

    source: Node
    target: Node
    rows: int
    width: float
    start: float
    end: float


@dataclass(frozen=True, slots=True)
class Sankey:
    sources: list[Node]
    targets: list[Node]
    bands: list[Band]
    height: float


def sankey(counts: Iterable[RowCount]) -> Sankey:
    """Lay out the diagram. A band's width is proportional to its rows, with a minimum."""
    rows: Counter[tuple[_End, _End]] = Counter()
    for count in counts:
        source = "loaded", count.source
        rows.update({(source, ("loaded", table)): n for table, n in count.written.items()})
        rows[source, ("filtered", "filtered")] += sum(count.filtered.values())
        rows[source, ("rejected", "rejected")] += sum(count.rejected.values())
    rows = +rows
    scale = _ALL_BANDS / max(rows.total(), 1)
    widths = {ends: max(n * scale, _THINNEST) for ends, n in rows.items()}

    left = {end: place for place, end in enumerate(dict.fromkeys(source for source, _ in rows))}
    feeders: dict[_End, list[int]] = {}
    for source, target in rows:
        feeders.setdefault(target, []).append(left[source])
    right = sorted(feeders, key=lambda end: (FATES.index(end[0]), fmean(feeders[end])))
    sources, targets = _stack(left, 0, rows, widths), _stack(right, 1, rows, widths)

    bands = []
    starts, ends = _tops(sources), _tops(targets)
    for pair in sorted(rows, key=lambda pair: (sources[pair[0]].box.y, targets[pair[1]].box.y)):
        (source, target), width = pair, widths[pair]
        meets = starts[source] + width / 2, ends[target] + width / 2
        bands.append(Band(sources[source], targets[target], rows[pair], width, *meets))
        starts[source] += width
        ends[target] += width
    nodes = *sources.values(), *targets.values()
    height = max((node.box.y + max(node.height, _LABEL) / 2 for node in nodes), default=0)
    return Sankey(list(sources.values()), list(targets.values()), bands, height)


def _stack(
    order: Iterable[_End],
    side: int,
    rows: Mapping[tuple[_End, _End], int],
    widths: Mapping[tuple[_End, _End], float],
) -> dict[_End, Node]:
    """The nodes of one side, from the top down, each with room for its label."""
    nodes, top = {}, 0.0
    for end in order:
        own = [pair for pair in rows if pair[side] == end]
        height = sum(widths[pair] for pair in own)
        room, (fate, name) = max(height, _LABEL), end
        nodes[end] = Node(Box(name, top + room / 2), fate, sum(rows[pair] for pair in own), height)
        top += room + _GAP
    return nodes


def _tops(nodes: Mapping[_End, Node]) -> dict[_End, float]:
    return {end: node.box.y - node.height / 2 for end, node in nodes.items()}
