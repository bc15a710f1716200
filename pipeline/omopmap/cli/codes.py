"""`omopmap codes`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from omopmap.cli.options import ForceOption, VocabularyOption
from omopmap.cli.terminal import say


def codes(
    file: Annotated[
        Path, Argument(help="A list with the columns code and name, or a file of Usagi's.")
    ],
    out: Annotated[Path, Option(file_okay=False, help="The folder to write to.")],
    vocabulary: VocabularyOption = None,
    known: Annotated[
        Path | None, Option(metavar="FILE", help="Answers to keep and to learn from.")
    ] = None,
    domain: Annotated[
        list[str] | None, Option(help="Offer only this domain, such as Drug. Repeat it for more.")
    ] = None,
    coded_in: Annotated[
        list[str] | None,
        Option(help="A vocabulary_id that the codes are of, such as ICD10CM. Repeat it for more."),
    ] = None,
    top: Annotated[int, Option(min=1, help="Candidates for each code.")] = 10,
    force: ForceOption = False,
) -> None:
    """Rank OMOP concepts for a list of codes, with no workspace and no services."""
    from omopmap.service.code_lists import rank_codes

    ranked = rank_codes(
        file,
        vocabulary,
        known=known,
        domains=domain or (),
        coded_in=coded_in or (),
        announce=lambda step: say(f"{step}...", err=True),
    )
    written, kept = ranked.save(out, top=top, force=force)
    say(*ranked.notes, err=True)
    say(
        ranked.summary,
        *(f"Kept the file that was there as {path}" for path in kept),
        *(f"Wrote {path}" for path in written),
    )
