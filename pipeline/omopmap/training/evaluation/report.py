"""Results as Markdown tables."""

from collections.abc import Iterable, Mapping, Sequence
from math import isnan

from tabulate import tabulate

from omopmap.schema.catalogue import load_cdm
from omopmap.schema.labelled import LabelledSource
from omopmap.training.evaluation.baselines import BASELINES
from omopmap.training.evaluation.measures import Ratio, calibration_error, mean_with_interval
from omopmap.training.evaluation.results import BY_MEANING, Result, baseline_measures

_QUALITY = "hit_at_1", "hit_at_5", "f1", "f1_at_25", "f1_unanswered"
_ROUTING = "auto_precision", "auto_coverage", "nothing_precision", "nothing_coverage"

Rows = Mapping[str, Sequence[Mapping[str, Ratio]]]
"""Each row's title, and the measures of the sources that it is the mean of."""


def cell(ratios: Iterable[Ratio]) -> str:
    mean, low, high = mean_with_interval(ratios)
    return "-" if isnan(mean) else f"{mean:.2f} ({low:.2f}-{high:.2f})"


def _table(rows: Rows, names: Sequence[str], ending: str = "") -> str:
    body = [
        [title, *(cell(own[n + ending] for own in measures if n in own) for n in names)]
        for title, measures in rows.items()
    ]
    return tabulate(body, ["", *names], "github")


def report(sources: Sequence[LabelledSource], results: Sequence[Result]) -> str:
    """Each source, their mean and the baselines' means, with 95% bootstrap intervals."""
    each = {f"{r.source}{' (unseen)' * r.unseen}": [r.measures] for r in results}
    unseen = " (all unseen)" * all(result.unseen for result in results)
    measures = [result.measures for result in results]
    baselines = {
        name: [baseline_measures(grid(s.dictionary, load_cdm()), s) for s in sources]
        for name, grid in BASELINES.items()
    }
    quality = {**each, f"mean{unseen}": measures, **baselines}
    pooled = {name: Ratio.pooled(own[name] for own in measures) for name in _ROUTING}
    error = calibration_error(sum((r.reliability for r in results[1:]), results[0].reliability))
    return "\n\n".join(
        [
            _table(quality, _QUALITY),
            "By meaning, with companion fields merged (a `_source_value` with its `_concept_id`):",
            _table(quality, _QUALITY, BY_MEANING),
            _table({**each, f"pooled{unseen}": [pooled]}, _ROUTING),
            f"Calibration error of candidates above 0.1, in ten bins, pooled: {error:.3f}",
        ]
    )
