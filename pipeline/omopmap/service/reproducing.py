"""Running the SMAT paper's experiment. Imports are deferred, to keep `--help` fast."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from omopmap.errors import OmopmapError
from omopmap.extras import require_train_extra
from omopmap.training.paper.variants import OmapSource, Variant

if TYPE_CHECKING:
    from omopmap.training.paper.trials import Trial

__all__ = ["OmapSource", "Variant", "run_trials"]


def run_trials(
    out: Path,
    sources: Sequence[OmapSource],
    variants: Sequence[Variant],
    seeds: Sequence[int],
    *,
    data: Path | None,
    model: str,
    glove: Path | None,
    force: bool,
) -> Iterator["Trial"]:
    """Yield each trial as it ends, after adding it to the file `out` as a line of JSON."""
    require_train_extra("Reproducing the paper", "spacy")
    from omopmap.service.inputs import data_inputs, model_inputs
    from omopmap.service.models import find_matcher
    from omopmap.service.output import Output
    from omopmap.service.training import data_folder
    from omopmap.training.paper.experiment import Experiment

    if not (data := data_folder(data)):
        raise OmopmapError("Give --data, or set OMOPMAP_DATA: the folder that holds omap/.")
    inputs = [*data_inputs(data), *model_inputs(model), *filter(None, [glove])]
    output = Output(out.parent, inputs, force)
    output.check(out.name)
    lines = ""
    for trial in Experiment(data, find_matcher(model), glove).run(sources, variants, seeds):
        lines += json.dumps(asdict(trial)) + "\n"
        output.write({out.name: lines.encode()})
        yield trial
