"""`omopmap evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from omopmap.cli.options import DataOption, ModelOption, load_matcher
from omopmap.errors import OmopmapError
from omopmap.progress import progress


def evaluate(
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[SOURCE]...",
            help="Labelled sources, or whole splits: test, validation, reserved (the default).",
        ),
    ] = None,
    dictionary: Annotated[
        list[str] | None, typer.Option(metavar="FILE", help="A source of your own, with --mapping.")
    ] = None,
    mapping: Annotated[
        Path | None, typer.Option(help="Its mapping; unnamed columns are left out.")
    ] = None,
    family: Annotated[
        str, typer.Option(help="That source's family; without it, it is not called unseen.")
    ] = "",
    model: ModelOption = "bundled",
    data: DataOption = None,
) -> None:
    """Measure a model on labelled sources, beside two baselines."""
    from omopmap.readers.dictionary import read_dictionary
    from omopmap.readers.mapping import read_mapping
    from omopmap.schema.catalogue import load_cdm
    from omopmap.schema.labelled import to_labelled
    from omopmap.training.evaluation.report import report
    from omopmap.training.evaluation.results import evaluate as measure
    from omopmap.training.sources import all_sources, choose

    if bool(dictionary) != bool(mapping):
        raise OmopmapError("Give --dictionary and --mapping together.")
    sources = []
    if dictionary and mapping:
        own = read_dictionary(dictionary).dictionary
        pairs = read_mapping(mapping, own, load_cdm())
        sources.append(to_labelled(mapping.stem, family.casefold(), own, pairs))
    if names or not sources:
        sources += choose(all_sources(data), names or ["reserved"])
    matcher = load_matcher(model)
    results = [measure(matcher, s, effort=True) for s in progress(sources, "Evaluating")]
    typer.echo(f"Model {matcher.version}\n\n{report(sources, results)}")
