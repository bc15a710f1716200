"""`omopmap suggest`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

import typer

from omopmap.cli.options import ModelOption, load_matcher
from omopmap.cli.saving import ForceOption, cdm_inputs, model_inputs
from omopmap.cli.terminal import say
from omopmap.schema.mapping import Kind, Pair, Status
from omopmap.schema.settling import by_column


def suggest(
    files: Annotated[
        list[str], typer.Argument(metavar="FILE...", help="A source's files, or a database URL.")
    ],
    out: Annotated[Path, typer.Option(file_okay=False, help="The folder to write to.")],
    known: Annotated[
        Path | None, typer.Option(metavar="MAPPING", help="Answers to keep and to learn from.")
    ] = None,
    trust: Annotated[
        bool, typer.Option("--trust", help="Count Rabbit-in-a-Hat arrows not marked complete.")
    ] = False,
    cdm: Annotated[str, typer.Option(help="5.4, 5.3, or the path of OHDSI's CSVs.")] = "5.4",
    model: ModelOption = "bundled",
    top: Annotated[int, typer.Option(min=1, help="Candidates for each column.")] = 10,
    force: ForceOption = False,
) -> None:
    """Rank the CDM's fields for every column, with no workspace and no services."""
    from omopmap.exports.outputs import render_outputs
    from omopmap.matching import suggestion
    from omopmap.readers.cdm import read_cdm_definition
    from omopmap.readers.dictionary import read_dictionary
    from omopmap.readers.mapping import read_mapping
    from omopmap.service.saving import save_suggestion

    reading, target = read_dictionary(files), read_cdm_definition(cdm)
    answers = read_mapping(known, reading.dictionary, target, trust=trust) if known else []
    scores = load_matcher(model).score(reading.dictionary, target)
    result = suggestion.suggest(scores, answers)

    name = Path(reading.origins[0].name).stem
    outputs = render_outputs(name, result, top)
    inputs: list[Path | str] = [*files, *cdm_inputs(cdm), *model_inputs(model)]
    kept = save_suggestion(outputs, out, inputs, known=known, force=force)

    say(*reading.notes, err=True)
    if known:
        say(*_unsettled(answers, known))
    counts = Counter((pair.status, pair.kind is Kind.NONE) for pair in result.mapping)
    say(
        f"{len(scores.dictionary.columns):,} columns against CDM {target.version}: "
        f"{len(result.known.columns):,} known, {counts[Status.AUTO, True]:,} settled as mapping "
        f"to nothing, {len(result.queue):,} to review.",
        f"Pairs: {counts[Status.AUTO, False]:,} auto, {counts[Status.PROPOSED, False]:,} proposed.",
        *(f"Kept the file that was there as {path}" for path in kept),
        *(f"Wrote {out / file}" for file in outputs),
    )


def _unsettled(answers: Sequence[Pair], known: Path) -> Iterator[str]:
    """What the mapping did not settle, and how to settle it."""
    if guesses := sum(pair.status in (Status.PROPOSED, Status.AUTO) for pair in answers):
        yield f"Passed over {guesses:,} rows of {known} that are guesses."
    columns = by_column(answers).values()
    if partly := sum(not own.settled for own in columns if own.having(Status.REVIEWED)):
        yield (
            f"Columns that stay open, since only some of their rows are reviewed: {partly:,}. "
            "Set their other rows to reviewed or rejected, or delete them."
        )
