"""Training a matcher from labelled sources, and measuring one on them."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from omopmap.environment import read_environment
from omopmap.errors import OmopmapError
from omopmap.extras import require_train_extra
from omopmap.hashing import digest
from omopmap.matching.matcher import Matcher
from omopmap.matching.model import FILES, RECORD, Model, read_files
from omopmap.progress import progress
from omopmap.readers.dictionary import read_dictionary
from omopmap.readers.mapping import read_mapping
from omopmap.schema.catalogue import load_cdm
from omopmap.schema.hints import NO_HINTS, Hints
from omopmap.schema.labelled import LabelledSource, to_labelled
from omopmap.service.inputs import data_inputs, model_inputs
from omopmap.service.models import find_matcher
from omopmap.service.output import Output
from omopmap.training import sources as labelled
from omopmap_models.smat.config import MULTILINGUAL


def data_folder(given: Path | None) -> Path | None:
    """The folder of real labelled sources: `given`, or else OMOPMAP_DATA if that is set."""
    folder = given or read_environment().data
    if folder and not folder.is_dir():
        raise OmopmapError(f"{folder} is not a folder. Correct --data or OMOPMAP_DATA.")
    return folder


def train_matcher(
    out: Path,
    *,
    data: Path | None,
    with_test: bool,
    steps: int | None,
    seed: int,
    force: bool,
    start: Path | None = None,
    multilingual: bool = False,
) -> Model:
    """Train and calibrate a matcher into the folder `out`. A second call resumes a stopped one."""
    if start and multilingual:
        raise OmopmapError("--start keeps that model's encoder, so leave out --multilingual.")
    require_train_extra("Training")
    data = data_folder(data)
    output = Output(out, [*data_inputs(data), *(model_inputs(str(start)) if start else ())], force)
    output.check(*FILES)

    from omopmap.training.matcher.recipe import Recipe
    from omopmap.training.matcher.train import train

    sources, unfinished = labelled.all_sources(data), out / ".unfinished"
    recipe = Recipe(steps=steps or Recipe().steps, with_test=with_test, seed=seed)
    if multilingual:
        recipe = replace(recipe, config=replace(recipe.config, encoder=MULTILINGUAL))
    stages = [replace(recipe, keep_encoder=True)] if start else [recipe, recipe.second_stage()]
    matcher = Matcher(start) if start else None
    for stage in stages:
        job = digest(stage, matcher and matcher.model.digest, [source.digest for source in sources])
        folder = unfinished / job
        if not (folder / RECORD).exists():
            checkpoint = unfinished / f"checkpoint-{job}.safetensors"
            train(sources, folder, stage, start=matcher, checkpoint=checkpoint)
        matcher = Matcher(folder)
    output.write(read_files(folder))
    shutil.rmtree(unfinished)
    return Matcher(out).model


def read_labelled(
    files: Sequence[str],
    mapping: Path,
    family: str,
    hints: Hints = NO_HINTS,
    mapping_hints: Hints = NO_HINTS,
) -> LabelledSource:
    """A user's own dictionary, labelled by its mapping."""
    dictionary = read_dictionary(files, hints).dictionary
    pairs = read_mapping(mapping, dictionary, load_cdm(), hints=mapping_hints)
    return to_labelled(mapping.stem, family.casefold(), dictionary, pairs)


def evaluate_matcher(
    model: str, names: Sequence[str], *, own: LabelledSource | None, data: Path | None
) -> str:
    """A report of the model's accuracy on `own` and on the sources or splits in `names`.

    With neither, it is measured on the `reserved` split.
    """
    from omopmap.training.evaluation.report import report
    from omopmap.training.evaluation.results import evaluate

    sources = [own] if own else []
    if names or not own:
        sources += labelled.choose(labelled.all_sources(data_folder(data)), names or ["reserved"])
    matcher = find_matcher(model)
    results = [evaluate(matcher, each, effort=True) for each in progress(sources, "Evaluating")]
    return f"Model {matcher.version}\n\n{report(sources, results)}"
