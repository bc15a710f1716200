"""`omopmap suggest`."""

from collections import Counter
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from omopmap.cli.options import ModelOption, load_matcher
from omopmap.cli.terminal import say
from omopmap.errors import OmopmapError
from omopmap.files import write_atomically
from omopmap.schema.mapping import Kind, Status


def _edited_mapping(out: Path) -> dict[Path, bytes]:
    """A copy to keep of `mapping.csv`, if it was saved after the report that a run writes last."""
    mapping, report = out / "mapping.csv", out / "report.html"
    if not mapping.exists():
        return {}
    saved = mapping.stat().st_mtime
    if report.exists() and saved <= report.stat().st_mtime:
        return {}
    stamp = datetime.fromtimestamp(saved).strftime("%Y%m%d-%H%M%S-%f")
    return {out / f"mapping-{stamp}.csv": mapping.read_bytes()}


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
) -> None:
    """Rank the CDM's fields for every column, with no workspace and no services."""
    from omopmap.exports.outputs import render_outputs
    from omopmap.matching import suggestion
    from omopmap.readers.dictionary import read_dictionary
    from omopmap.readers.mapping import read_mapping
    from omopmap.schema.catalogue import load_cdm

    reading, target = read_dictionary(files), load_cdm(cdm)
    answers = read_mapping(known, reading.dictionary, target, trust=trust) if known else []
    scores = load_matcher(model).score(reading.dictionary, target)
    result = suggestion.suggest(scores, answers)

    name = Path(reading.origins[0].name).stem
    outputs = {out / file: content for file, content in render_outputs(name, result, top).items()}
    inputs = {Path(file).resolve() for file in files}
    if clash := next((path for path in outputs if path.resolve() in inputs), None):
        raise OmopmapError(f"{clash} is an input, and would be overwritten. Choose another --out.")
    kept = _edited_mapping(out)
    write_atomically(kept | outputs)

    say(*reading.notes, err=True)
    if guesses := sum(pair.status is not Status.REVIEWED for pair in answers):
        say(f"Passed over {guesses:,} rows of {known} that are not `reviewed`.")
    counts = Counter((pair.status, pair.kind is Kind.NONE) for pair in result.mapping)
    say(
        f"{len(scores.dictionary.columns):,} columns against CDM {target.version}: "
        f"{len(result.known.columns):,} known, {counts[Status.AUTO, True]:,} settled as mapping "
        f"to nothing, {len(result.queue):,} to review.",
        f"Pairs: {counts[Status.AUTO, False]:,} auto, {counts[Status.PROPOSED, False]:,} proposed.",
        *(f"Kept the edited mapping that was there as {path}" for path in kept),
        *(f"Wrote {path}" for path in outputs),
    )
