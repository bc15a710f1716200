"""Ranking concepts for a list of codes."""

from collections.abc import Sequence
from pathlib import Path

from omopmap.api.arguments import as_count, as_path, as_text, optional_path
from omopmap.api.rows import RowList, captioned
from omopmap.exports.concept_candidates import CONCEPT_CANDIDATES_HEADER
from omopmap.service.code_lists import RankedCodes, rank_codes


class SuggestedConcepts:
    """The concepts that `codes` ranked for each code."""

    def __init__(self, ranked: RankedCodes) -> None:
        self._ranked = ranked
        self.notes = ranked.notes
        """What was passed over or assumed."""

    def candidates(self, top: int = 10) -> RowList:
        """The `top` concepts for each code, with the columns of `candidates.csv`."""
        rows = self._ranked.candidates(as_count(top, "top"))
        return RowList(dict(zip(CONCEPT_CANDIDATES_HEADER, row, strict=True)) for row in rows)

    def save(self, out: Path | str, *, top: int = 10, force: bool = False) -> list[Path]:
        """Write the files of `omopmap codes` into the folder `out`, and return their paths."""
        return self._ranked.save(as_path(out, "out"), top=as_count(top, "top"), force=force)[0]

    def __repr__(self) -> str:
        return f"<SuggestedConcepts of {len(self._ranked.listed.codes):,} codes>"

    def _repr_html_(self) -> str:
        return captioned(self._ranked.summary, self.candidates(1), self.notes)


def codes(
    file: Path | str,
    *,
    vocabulary: Path | str | None = None,
    known: Path | str | None = None,
    domain: str | Sequence[str] = (),
    coded_in: str | Sequence[str] = (),
) -> SuggestedConcepts:
    """Rank OMOP concepts for the codes in a file, as `omopmap codes` does. It writes no output.

    >>> ranked = codes("examples/codes.csv", vocabulary="examples/vocabulary")
    >>> ranked.candidates(top=1)[0]["concept_name"]
    'Systolic pressure'
    """
    ranked = rank_codes(
        as_path(file, "file"),
        optional_path(vocabulary, "vocabulary"),
        known=optional_path(known, "known"),
        domains=_texts(domain, "domain"),
        coded_in=_texts(coded_in, "coded_in"),
    )
    return SuggestedConcepts(ranked)


def _texts(given: object, name: str) -> list[str]:
    return [as_text(each, name) for each in (given if isinstance(given, list | tuple) else [given])]
