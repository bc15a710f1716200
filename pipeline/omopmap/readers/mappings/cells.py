"""What a mapping's cell says where a column or a field is expected."""

import re

from omopmap.readers.sheets.header_words import plain

_NOTHING = re.compile(
    r"|0|na|nan|none|null|nil|unmapped|unused|no(match|map|mapping|target|source|equivalent)|"
    r"(ignor|exclud)ed?|skip(ped)?|drop(ped)?|omit(ted)?|discard(ed)?|outofscope|"
    r"(not|donot|dont)(map|mapped|used?|needed|required|applicable|available|relevant|inscope|"
    r"populated?|loaded|captured|collected)"
)
_UNDECIDED = {"tbd", "tbc", "todo", "tobedecided", "tobedetermined", "unknown", "pending"}
_SEVERAL = re.compile(r"[,;|\n](?: and )?| (?:/|&|and) | (?=\w+\.\w)")


def says_nothing(cell: str) -> bool:
    """Whether a cell says that there is no such thing, in a word or with a reason in brackets.

    >>> [says_nothing(cell) for cell in ("", "Ignore", "Not mapped (free text)", "person_id", "?")]
    [True, True, True, False, False]
    """
    word = re.sub(r"(?<=\w) \([^()]*\)$", "", cell)
    return "?" not in cell and _NOTHING.fullmatch(plain(word)) is not None


def is_undecided(cell: str) -> bool:
    """Whether a cell says that the answer is not known yet, as "TBD" does."""
    return plain(cell) in _UNDECIDED or (not plain(cell) and "?" in cell)


def listed_names(cell: str) -> list[str]:
    """The names in a cell that may list several."""
    return [name.strip() for name in _SEVERAL.split(cell) if name.strip()]
