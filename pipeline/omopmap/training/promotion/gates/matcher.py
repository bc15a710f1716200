"""The matcher's gate, on sources that neither model was trained or calibrated on."""

from collections.abc import Iterator, Mapping, Sequence
from math import isnan
from pathlib import Path
from statistics import fmean

from omopmap.errors import OmopmapError
from omopmap.matching.matcher import Matcher
from omopmap.store.workspace import Workspace
from omopmap.training.evaluation.measures import AUTO_PRECISION, NOTHING_PRECISION, Ratio
from omopmap.training.evaluation.results import evaluate
from omopmap.training.promotion.gates.comparison import Comparison, Measured
from omopmap.training.promotion.jobs.matcher import newest_unseen
from omopmap.training.reviews import released_sources
from omopmap.training.sources import Split, invented_sources, split_of

LEAST_GAIN = 0.005
LARGE_LOSS = 0.05
"""The gain needed to pass, and the loss on any source that fails, in mean `hit_at_1` and `f1`."""
PRECISION_BARS = {"auto_precision": AUTO_PRECISION, "nothing_precision": NOTHING_PRECISION}

Ratios = Mapping[str, Mapping[str, Ratio]]
"""Each source's measures."""


def compare_matchers(workspace: Workspace, champion: Path, challenger: Path) -> Comparison:
    matchers = Matcher(champion), Matcher(challenger)
    seen = matchers[0].families | matchers[1].families
    reserved = (source for source in invented_sources() if split_of(source) is Split.RESERVED)
    sources = {source.name: source for source in reserved if source.family not in seen}
    if not sources:
        raise OmopmapError(
            "One of the models was trained on the reserved sources: no gate is fair."
        )
    real = None
    if local := newest_unseen(released_sources(workspace), seen):
        sources[real := f"signed {local.name}"] = local
    before, after = (
        {name: evaluate(matcher, source).measures for name, source in sources.items()}
        for matcher in matchers
    )
    return judge(before, after, real)


def judge(champion: Ratios, challenger: Ratios, real: str | None) -> Comparison:
    """Compare two models' measures. The `real` source weighs as much as all the invented ones."""
    groups = {"the reserved sources": [name for name in champion if name != real]}
    if real:
        groups[real] = [real]
    gains = {name: _quality(challenger[name]) - _quality(champion[name]) for name in champion}
    gain = fmean(fmean(gains[name] for name in group) for group in groups.values())
    summary = f"Quality changes by {gain:+.3f} on {' and '.join(groups)}."
    objections = [] if gain >= LEAST_GAIN else [f"It must gain at least {LEAST_GAIN}."]
    if lost := [f"{name} ({own:+.2f})" for name, own in gains.items() if own < -LARGE_LOSS]:
        objections.append(f"It loses more than {LARGE_LOSS} on {', '.join(lost)}.")
    for title, group in groups.items():
        objections += _imprecise(
            title, *([own[n] for n in group] for own in (champion, challenger))
        )
    return Comparison(_values(champion), _values(challenger), objections, summary, bool(real))


def _quality(measures: Mapping[str, Ratio]) -> float:
    return (measures["hit_at_1"].value + measures["f1"].value) / 2


def _imprecise(
    title: str, champion: Sequence[Mapping[str, Ratio]], challenger: Sequence[Mapping[str, Ratio]]
) -> Iterator[str]:
    """Yield an objection for each precision that is below both its target and the champion's.

    One mistake is forgiven, since there may be only a handful of cases.
    """
    for name, promised in PRECISION_BARS.items():
        before, after = (Ratio.pooled(m[name] for m in own) for own in (champion, challenger))
        bar = promised if isnan(before.value) else min(promised, before.value)
        if after.numerator.sum() + 1 < bar * after.denominator.sum():
            yield f"Its {name} on {title} is {after.value:.2f}, under {bar:.2f}."


def _values(ratios: Ratios) -> Measured:
    shown = "hit_at_1", "f1", "auto_precision", "auto_coverage", "nothing_precision"
    return {source: {name: own[name].value for name in shown} for source, own in ratios.items()}
