"""What a gate found."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import isnan
from typing import TYPE_CHECKING

from tabulate import tabulate

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Measured = Mapping[str, Mapping[str, float]]
"""Each source's measures by name; NaN where there was nothing to measure."""


@dataclass(frozen=True)
class Comparison:
    champion: Measured
    challenger: Measured
    objections: Sequence[str]
    """Sentences on why the challenger must not be promoted."""
    summary: str
    real: bool
    """Whether any of the evidence is the site's own."""

    def metrics(self) -> dict[str, float]:
        sides = {"champion": self.champion, "challenger": self.challenger}
        return {
            f"{name}/{source}/{side}": value
            for side, measured in sides.items()
            for source, measures in measured.items()
            for name, value in measures.items()
        }

    def table(self) -> str:
        """Markdown, with the champion's value and then the challenger's in each cell."""

        def cell(source: str, name: str) -> str:
            values = self.champion[source][name], self.challenger[source][name]
            return " to ".join("-" if isnan(value) else f"{value:.2f}" for value in values)

        rows = [[source, *(cell(source, name) for name in self._names)] for source in self.champion]
        return tabulate(rows, ["", *self._names], "github", disable_numparse=True)

    def figure(self) -> "Figure":
        from matplotlib.figure import Figure

        sources = list(self.champion)
        rows = range(len(sources))
        size = 2 + 2.5 * len(self._names), 1.5 + 0.35 * len(sources)
        figure = Figure(size, layout="constrained")
        [panels] = figure.subplots(1, len(self._names), sharey=True, squeeze=False)
        for panel, name in zip(panels, self._names, strict=True):
            before = [self.champion[source][name] for source in sources]
            after = [self.challenger[source][name] for source in sources]
            panel.update_datalim([(0, 0), (1, 0)])
            panel.hlines(rows, before, after, color="silver", zorder=1)
            panel.scatter(before, rows, marker="s", color="dimgrey", label="champion")
            panel.scatter(after, rows, color="tab:orange", label="challenger")
            panel.set(title=name, ylim=(len(sources) - 0.5, -0.5))
            panel.set_yticks(rows, sources)
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
        return figure

    @property
    def _names(self) -> list[str]:
        return list(next(iter(self.champion.values())))
