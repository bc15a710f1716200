"""Finding a table or a column that another file spells a little differently."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cached_property

_EXTENSION = re.compile(r"\.(csv|tsv|txt|dat|sas7bdat|xpt|parquet|xlsx?|dta|sav)(\.gz)?$")
_SPACE = re.compile(r"(?<!\d)[_-]|[_-](?!\d)")
"""A separator that is not between digits: `q1_1` is not `q11`."""

_POSITION = re.compile(r"^(0|[1-9]\d{0,2})_(?=.{32})")


class Spellings:
    """Looks names up ignoring case, or else loosely, if that leaves only one candidate."""

    def __init__(self, names: Iterable[str], *, tables: bool = False) -> None:
        self._tables = tables
        self._exact = {name.casefold(): name for name in names}
        self._loose: dict[str, str | None] = {}
        for name in self._exact.values():
            loose = self._loosen(name)
            self._loose[loose] = None if loose in self._loose else name

    def find(self, name: str) -> str | None:
        """The known spelling of `name`, if there is one."""
        if found := self._exact.get(name.casefold()):
            return found
        found = self._loose.get(self._loosen(name))
        # Tables of two schemas are two tables.
        both_qualified = found and self._tables and "." in _bare(found) and "." in _bare(name)
        return None if both_qualified and _bare(found or "") != _bare(name) else found

    def find_typed(self, name: str) -> str | None:
        """As `find`, for a name that a person typed, who may write `Ward Stay` for `WardStay`."""
        if (found := self.find(name)) or "." in _bare(name):
            return found
        return self._joined.get(_SPACE.sub("", self._loosen(name)))

    @cached_property
    def _joined(self) -> dict[str, str | None]:
        joined: dict[str, str | None] = {}
        for name in self._exact.values():
            letters = _SPACE.sub("", self._loosen(name))
            joined[letters] = None if letters in joined else name
        return joined

    def nearest(self, name: str) -> str | None:
        """Return the known name that `name` is most likely a typo of, if any."""
        from rapidfuzz import fuzz, process

        names = list(self._exact)
        best = process.extractOne(name.casefold(), names, scorer=fuzz.ratio, score_cutoff=75)
        return self._exact[best[0]] if best else None

    def _loosen(self, name: str) -> str:
        """Normalise a name for loose matching: `dbo.Lab Results.csv` gives `lab_results`."""
        name = _bare(name).rpartition(".")[2] if self._tables else name.casefold()
        name = unicodedata.normalize("NFKC", name)
        return re.sub(r"[\s_]+", "_", name.strip('[]"`'))


def without_position(table: str) -> str:
    """Remove the number that WhiteRabbit puts before a name of more than 31 characters.

    >>> without_position("0_regional_clinic_prescriptions.csv"), without_position("0_labs")
    ('regional_clinic_prescriptions.csv', '0_labs')
    """
    return _POSITION.sub("", table)


def _bare(table: str) -> str:
    return _EXTENSION.sub("", without_position(table).casefold())
