"""The matcher's training: fine-tuning the champion on invented, ingested and signed sources."""

import logging
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from omopmap.hashing import digest
from omopmap.matching.matcher import Matcher
from omopmap.schema.labelled import LabelledSource
from omopmap.store.ingested import list_labelled
from omopmap.store.workspace import Workspace
from omopmap.training.matcher.examples import draw_weight
from omopmap.training.matcher.recipe import Recipe
from omopmap.training.promotion.jobs.job import Job
from omopmap.training.reviews import released_sources
from omopmap.training.sources import Split, cdm_as_source, invented_sources, split_of

LEAST_MAPPED = 20
"""The fewest mapped columns with which a signed source can tell two models apart."""
LOCAL_SHARE = 0.25
MOST_REPEATS = 30
"""The most times that the site's own sources are repeated, so that a few are not memorised."""

_log = logging.getLogger(__name__)


def newest_unseen(signed: Sequence[LabelledSource], seen: Collection[str]) -> LabelledSource | None:
    """Return the last of `signed` that is large enough for the gate, and of no `seen` family."""
    large = (s for s in reversed(signed) if sum(map(bool, s.answers.values())) >= LEAST_MAPPED)
    return next((source for source in large if source.family not in seen), None)


def hold_out(
    real: Sequence[LabelledSource], signed: Sequence[LabelledSource], seen: Collection[str]
) -> list[LabelledSource]:
    """Choose one family's sources to hold out for the gate, unless nothing new would be left."""
    newest = newest_unseen(signed, seen)
    held = [source for source in real if newest and source.family == newest.family]
    rest = (source for source in real if source not in held and _teaches(source))
    return held if any(_is_local(s) or s.family not in seen for s in rest) else []


def mix(sources: Sequence[LabelledSource]) -> list[LabelledSource]:
    """`sources`, with the site's own repeated to make up about `LOCAL_SHARE` of the draws."""
    local = [source for source in sources if _teaches(source) and _is_local(source)]
    others = [source for source in sources if _teaches(source) and not _is_local(source)]
    wanted = _weight(others) * LOCAL_SHARE / (1 - LOCAL_SHARE)
    repeats = min(round(wanted / _weight(local)), MOST_REPEATS) if local else 1
    return [*sources, *local * (repeats - 1)]


def matcher_job(workspace: Workspace, champion: Path) -> Job | None:
    """Prepare the matcher's training; None while there is no real source to learn from."""
    signed, start = released_sources(workspace), Matcher(champion)
    real = list({s.name.casefold(): s for s in (*list_labelled(workspace), *signed)}.values())
    real.sort(key=lambda source: source.name)
    if not any(map(_teaches, real)):
        return None
    held = hold_out(real, signed, start.families)
    used = [
        source for source in (*invented_sources(), cdm_as_source(), *real) if source not in held
    ]
    settings = workspace.settings
    steps, rows, rate = settings.training_steps, settings.training_rows, settings.training_rate
    recipe = Recipe(start.model.config, steps=steps, rows=rows, rate=rate, with_test=True)
    parameters = {"steps": steps, "rows": rows, "rate": rate, "seed": recipe.seed}

    def fit(out: Path, checkpoint: Path, report: Callable[[int, float], None]) -> None:
        from omopmap.training.matcher.train import train

        _log.info("Training the matcher for %d steps; %d sources are held out", steps, len(held))
        train(mix(used), out, recipe, start=start, checkpoint=checkpoint, report=report)

    return Job(
        digest([source.digest for source in real], parameters),
        {**parameters, "encoder": recipe.config.encoder.name},
        [_entry(s, "gate") for s in held] + [_entry(s, _use(s)) for s in used],
        fit,
    )


def _teaches(source: LabelledSource) -> bool:
    return split_of(source) in (Split.TRAIN, Split.TEST) and bool(source.answers)


def _is_local(source: LabelledSource) -> bool:
    """Whether it is the site's own source: neither invented nor one of OMAP's."""
    return not source.invented and source.labelled_fields is None


def _weight(sources: Sequence[LabelledSource]) -> float:
    return sum(map(draw_weight, sources))


def _use(source: LabelledSource) -> str:
    return "train" if _teaches(source) else split_of(source).value


def _entry(source: LabelledSource, use: str) -> dict[str, object]:
    return {"source": source.name, "use": use, "labels": len(source.answers), "hash": source.digest}
