"""Ranking concepts for a list of codes with no workspace: what `omopmap codes` does."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from omopmap.coding import Ranking, rank, shortlist
from omopmap.errors import OmopmapError
from omopmap.exports.concept_candidates import USAGI, VALUES, CandidateRow, render_code_files
from omopmap.readers.codes import CodeFile, read_codes
from omopmap.schema.codes import Allowed, Code, Concept, RankedConcept
from omopmap.schema.mapping import Status, join_notes
from omopmap.schema.values import ValueRow
from omopmap.service.output import Output
from omopmap.settings import load_settings
from omopmap.vocabulary import FIXED_DOMAINS, open_vocabulary

_NO_VOCABULARY = (
    "Give an Athena download with --vocabulary, or set OMOPMAP_VOCABULARY. Without one, give "
    f"--domain with one of these: {', '.join(sorted(FIXED_DOMAINS))}."
)


@dataclass(frozen=True)
class RankedCodes:
    """A code list with its answers, and the candidates for its other codes."""

    listed: CodeFile
    answered: Mapping[str, Sequence[ValueRow]]
    """The rows of each code that has an answer. Some may be of codes that the list lacks."""
    answers: Mapping[str, Sequence[Concept]]
    remarks: Mapping[str, Sequence[ValueRow]]
    """The rows of each code that has no answer. They may hold a note, a unit or a rejection."""
    ranking: Ranking
    inputs: tuple[Path, ...]
    known: Path | None
    notes: tuple[str, ...]

    @property
    def summary(self) -> str:
        """A line of counts."""
        codes = self.listed.codes
        left = [i for i, code in enumerate(codes) if code.code not in self.answered]
        likely = int((self.ranking.first[left] >= 0.5).sum())
        return (
            f"{len(codes):,} codes: {len(codes) - len(left):,} answered and {len(left):,} to "
            f"review, of which {likely:,} have a guess that is more likely right than wrong."
        )

    def candidates(self, top: int) -> Iterator[CandidateRow]:
        """Each code's `top` concepts. Those that it was answered with come first."""
        for position, code in enumerate(self.listed.codes):
            given = self.answers.get(code.code, ())
            ranked = [RankedConcept(concept, 1.0, "Answered.") for concept in given]
            if code.code not in self.answered:
                ranked = self._guesses(position, code, top)
            for place, each in enumerate(ranked[:top], 1):
                c = each.concept
                about = c.name, c.domain, c.vocabulary, c.concept_class
                yield code.code, c.id, place, each.probability, *about, code.name, each.reason

    @cached_property
    def rows(self) -> list[ValueRow]:
        """The answers as they were given, and each other code's best guess."""
        rows: list[ValueRow] = []
        for position, code in enumerate(self.listed.codes):
            rows += self.answered.get(code.code) or self._open_rows(position, code)
        others = (own for code, own in self.answered.items() if code not in self.listed.by_code)
        return rows + [row for own in others for row in own]

    def _guesses(self, position: int, code: Code, top: int) -> list[RankedConcept]:
        """An open code's likeliest concepts, apart from those that were rejected for it."""
        rejected = {r.concept_id for r in self.remarks[code.code] if r.status is Status.REJECTED}
        ranked = self.ranking.top(position, top + len(rejected))
        return [each for each in ranked if each.concept.id not in rejected][:top]

    def _open_rows(self, position: int, code: Code) -> list[ValueRow]:
        """An open code's best guess, and what a person has settled or rejected beside it."""
        given = self.remarks[code.code]
        listed = next((row for row in given if not row.is_beside), given[0])
        beside = [row for row in given if row.field != listed.field]
        rejected = [r for r in given if r.field == listed.field and r.status is Status.REJECTED]
        row = ValueRow(
            *(listed.source_table, listed.source_column, listed.code, 0),
            field=listed.field,
            status=Status.PROPOSED,
            name=code.name,
            context=code.context,
            frequency=code.frequency,
            comment=join_notes(r.comment for r in given if r not in (*beside, *rejected)),
        )
        for best in self._guesses(position, code, 1):
            row = replace(row.of(best.concept), probability=best.probability)
        return [row, *rejected, *beside]

    def save(self, out: Path, *, top: int, force: bool) -> tuple[list[Path], list[Path]]:
        """Write the files. Returns their paths, and that of any copy kept of an edited one."""
        files = render_code_files(self.candidates(top), self.rows)
        known = self.known.resolve() if self.known else None
        keep = [name for name in (VALUES, USAGI) if (out / name).resolve() == known]
        inputs = [*self.inputs, *([known] if known and not keep else [])]
        hint = "" if known else f"To go on from edited answers, give --known {out / VALUES}."
        kept = Output(out, inputs, force, hint).write(files, keep=keep)
        return [out / name for name in files], kept


def rank_codes(
    file: Path,
    vocabulary: Path | None,
    *,
    known: Path | None = None,
    domains: Sequence[str] = (),
    coded_in: Sequence[str] = (),
    announce: Callable[[str], object] = lambda step: None,
) -> RankedCodes:
    """Rank concepts for the codes in `file`, learning from its own answers and those in `known`."""
    listed = read_codes(file)
    files = [listed, *([read_codes(known, known=True, answering=listed)] if known else [])]
    download = vocabulary or load_settings().vocabulary
    opened = open_vocabulary(download, announce=announce)
    fixed = {domain.lower() for domain in opened.names.domains}
    if not download and not (domains and fixed.issuperset(map(str.lower, domains))):
        raise OmopmapError(_NO_VOCABULARY)
    allowed = Allowed(frozenset(_named(domains, opened.names.domains, "domain")))
    coded_in = _named(coded_in, list(opened.contents), "vocabulary_id")
    ids = {code: own for each in files for code, own in each.answers.items()}
    concepts = opened.concepts({row.concept_id for each in files for row in each.rows} - {0})
    retired = {
        code: old
        for code, own in ids.items()
        if (old := [concepts[i] for i in own if i in concepts and not concepts[i].standard])
    }
    answers = {
        code: [concepts[i] for i in own if i in concepts]
        for code, own in ids.items()
        if code not in retired
    }
    described = {code.code: code for each in reversed(files) for code in each.codes}
    answered = {
        code: [_completed(row, described[code], concepts) for row in each.by_code[code]]
        for each in files
        for code in each.answers.keys() & answers.keys()
    }
    remarks = {
        code: [_completed(row, described[code], concepts) for row in rows]
        for each in files
        for code, rows in each.by_code.items()
        if code not in answers
    }
    others = [described[c] for c in answers if c not in listed.by_code and described[c].name]
    shortlists = shortlist([*listed.codes, *others], opened, allowed, coded_in)
    return RankedCodes(
        listed,
        {code: answered[code] for code in answers},
        answers,
        remarks,
        rank(shortlists.replacing(retired, opened), answers),
        (file, *filter(None, [download])),
        known,
        (
            *(note for each in files for note in each.notes),
            *opened.notes,
            *_answer_notes(ids, concepts, _retired_count(files, concepts), listed),
        ),
    )


def _named(given: Sequence[str], names: Sequence[str], what: str) -> list[str]:
    """The vocabulary's own spelling of each of the given names."""
    spelled = {name.lower(): name for name in names}
    if unknown := [name for name in given if name.lower() not in spelled]:
        raise OmopmapError(
            f"The vocabulary has no {what} {unknown[0]!r}. It has: {', '.join(sorted(names))}."
        )
    return [spelled[name.lower()] for name in given]


def _completed(row: ValueRow, code: Code, concepts: Mapping[int, Concept]) -> ValueRow:
    """A file's row, with the names that it left out. A retired concept is only a guess."""
    if row.code or not row.is_beside:  # A column's own unit has a name of its own.
        row = replace(row, name=code.name, context=code.context, frequency=code.frequency)
    if not row.decided_by:  # The probability is that of a guess, which may have been typed over.
        row = replace(row, probability=None)
    if not (concept := concepts.get(row.concept_id)):
        return row
    reopened = row.settled and not concept.standard
    return replace(row.of(concept), status=Status.PROPOSED if reopened else row.status)


def _retired_count(files: Sequence[CodeFile], concepts: Mapping[int, Concept]) -> int:
    """How many answers, on a code or on its value or unit, have a concept that is not standard."""
    rows = {code: own for each in files for code, own in each.by_code.items()}
    retired = {concept.id for concept in concepts.values() if not concept.standard}
    settled = ((code, row) for code, own in rows.items() for row in own if row.settled)
    return len({(code, row.field) for code, row in settled if row.concept_id in retired})


def _answer_notes(
    ids: Mapping[str, Sequence[int]],
    concepts: Mapping[int, Concept],
    retired: int,
    listed: CodeFile,
) -> Iterator[str]:
    if retired:
        yield f"Answers reopened, since their concept is retired or not standard: {retired:,}."
    if lacking := [i for own in ids.values() for i in own if i not in concepts]:
        yield (
            f"Answers whose concept the vocabulary lacks, such as {lacking[0]}: {len(lacking):,}. "
            "They are kept as they are."
        )
    if others := ids.keys() - listed.by_code.keys():
        yield f"Answered codes that the list lacks, such as {min(others)!r}: {len(others):,}."
