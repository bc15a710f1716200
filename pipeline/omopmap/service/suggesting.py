"""Mapping a dictionary with no workspace: what `suggest` does."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from omopmap.exports.candidates import best_candidates
from omopmap.exports.outputs import render_outputs
from omopmap.exports.specification import Specification
from omopmap.matching.language_model.consulting import consult
from omopmap.matching.language_model.server import configured_model
from omopmap.matching.suggestion import Suggestion, suggest
from omopmap.readers.cdm import read_cdm_definition
from omopmap.readers.dictionary import Reading
from omopmap.readers.mapping import read_mapping
from omopmap.readers.mappings.entries import default_cdm
from omopmap.schema.hints import NO_HINTS, Hints
from omopmap.schema.mapping import Kind, Pair, Status
from omopmap.schema.settling import by_column
from omopmap.service.export_files import Exportable
from omopmap.service.inputs import cdm_inputs, model_inputs
from omopmap.service.models import find_matcher
from omopmap.service.saving import save_suggestion


@dataclass(frozen=True)
class SuggestionRun:
    """The matcher's mapping of a dictionary, and what it was made from."""

    name: str
    suggestion: Suggestion
    inputs: tuple[Path | str, ...]
    """The files of the dictionary, the CDM and the model."""
    known: Path | None
    notes: tuple[str, ...]
    """What the `known` mapping did not settle, and how much a language model answered."""

    @property
    def summary(self) -> tuple[str, str]:
        """Two lines of counts: of columns, and of pairs."""
        result, scores = self.suggestion, self.suggestion.scores
        counts = Counter((pair.status, pair.kind is Kind.NONE) for pair in result.mapping)
        auto, proposed = counts[Status.AUTO, False], counts[Status.PROPOSED, False]
        return (
            f"{len(scores.dictionary.columns):,} columns against CDM {scores.cdm.version}: "
            f"{len(result.known.columns):,} known, {counts[Status.AUTO, True]:,} settled as "
            f"mapping to nothing, {len(result.queue):,} to review.",
            f"Pairs: {auto:,} auto, {proposed:,} proposed.",
        )

    @property
    def exportable(self) -> Exportable:
        """The mapping, ready to be exported."""
        scores, pairs = self.suggestion.scores, self.suggestion.mapping
        inputs = (*self.inputs, *filter(None, [self.known]))
        queued = [scores.dictionary.columns[i].key for i in self.suggestion.queue]
        specification = Specification(self.name, scores.dictionary, scores.cdm, pairs, open=queued)
        return Exportable(specification, "the suggestions", inputs)

    def candidates(self, top: int) -> Iterator[tuple[str, str, str, str, int, float, str]]:
        """Each column's `top` fields: both ends, then the rank, probability and reason."""
        scores, ranked = self.suggestion.scores, best_candidates(self.suggestion, top)
        for column, best in zip(scores.dictionary.columns, ranked, strict=True):
            for rank, (position, probability, reason) in enumerate(best, 1):
                field = scores.cdm.fields[position]
                yield column.table, column.name, field.table, field.name, rank, probability, reason

    def save(self, out: Path, *, top: int, force: bool) -> tuple[list[Path], list[Path]]:
        """Write the four output files. Returns their paths, and those of any copies kept."""
        files = render_outputs(self.name, self.suggestion, top)
        kept = save_suggestion(files, out, self.inputs, known=self.known, force=force)
        return [out / name for name in files], kept


def suggest_mapping(
    reading: Reading,
    files: Sequence[Path | str],
    *,
    known: Path | None,
    trust: bool,
    cdm: str | None,
    model: str,
    hints: Hints = NO_HINTS,
) -> SuggestionRun:
    """Score the dictionary that was read from `files`, and re-rank it by the `known` answers.

    `hints` say how to read `known`.
    """
    cdm = default_cdm(known) if cdm is None else cdm
    target = read_cdm_definition(cdm)
    answers = (
        read_mapping(known, reading.dictionary, target, trust=trust, hints=hints) if known else []
    )
    scores = consult(find_matcher(model).score(reading.dictionary, target), configured_model())
    notes = [*_unsettled(answers, known)] if known else []
    notes += [str(scores.consultation)] if scores.consultation else []
    return SuggestionRun(
        Path(reading.origins[0].name).stem,
        suggest(scores, answers),
        (*files, *cdm_inputs(cdm), *model_inputs(model)),
        known,
        tuple(notes),
    )


def _unsettled(answers: Sequence[Pair], known: Path) -> Iterator[str]:
    if guesses := sum(pair.status in (Status.PROPOSED, Status.AUTO) for pair in answers):
        yield f"Passed over {guesses:,} rows of {known} that are guesses."
    columns = by_column(answers).values()
    if partly := sum(not own.settled for own in columns if own.having(Status.REVIEWED)):
        yield (
            f"Columns that stay open, since only some of their rows are reviewed: {partly:,}. "
            "Set their other rows to reviewed or rejected, or delete them."
        )
