"""What each column of a code list holds, going by its header."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from omopmap.readers.sheets.grid import Row, Sheet
from omopmap.readers.sheets.header_words import meanings, plain

_EXACT = {
    "table": "(source|src)?table(name)?|csvfilename",
    "column": "(source|src)?(column|field|variable)(name)?",
    "concept_id": "(target|standard|omop|mapped)?concept(id)?|omopid|targetid",
    "concept_ids": "(target|standard|omop)?conceptids",
    "concept_name": "(target|standard|omop)?conceptname|objectlabel",
    "domain": "(target|concept)?domain(id)?",
    "vocabulary": "(target|concept)?vocabulary(id)?",
    "field": "conceptfield",
    "makes_row": "makesrow",
    "status": "status",
    "probability": "probability|confidence",
    "rank": "rank",
    "decided_by": "decidedby|statussetby|authorlabel",
    "decided_at": "decidedat|statusseton|mappingdate",
    "comment": "comments?|notes?",
    "mapping_status": "mappingstatus",
    "mapping_type": "mappingtype",
    "match_score": "matchscore",
    "source_vocabulary": "sourcevocabulary(id)?",
    "invalid_reason": "invalidreason",
    "subject_id": "subjectid",
    "object_id": "objectid",
    "predicate_id": "predicateid",
    "other": "other",
    "frequency": """(source|row|record|code|value|total)?(freq(uency)?|counts?|cnt)|total|n|
        (n|no|num|number)?(of)?(rows|records|occurrences|uses|events|results)|
        anzahl|haufigkeit|aantal|frequentie|frequence|effectif|frecuencia|frequenza|antal|件数""",
    "context": """context|specimen(type)?|sample(type)?|fluid|material|units?(ofmeasure(ment)?)?|
        uom|question|category|route|(dose)?form|strength|panel|method|einheit|unite|unidad""",
}
_SUBJECTS = "drug|medication|medicine|(lab)?test|lab|analyte|diagnosis|procedure|item|answer|term"
_RANKED = {
    "code": [
        "(source|src|local)(code|cd)|sourcevalue",
        "codes?|cd|kode?|codigo|codice|コード",
        "(?!row).+(code|cd|id)",
        "id|key",
    ],
    "name": [
        "(source|src|local)(code)?(name|description|term)|subjectlabel",
        "names?|labels?|descriptions?|desc|text|meaning|display|title",
        ".+(name|label|description|desc|term|title|text)",
        f"({_SUBJECTS})s?",
    ],
}
"""For the code and its name, the headers that may stand over them, the surest first."""
_ABOUT_TARGET = re.compile(
    r"(target|standard|omop|concept|sourceconcept|sourceauto|predicate|createdby|valid).*"
)
_ADDED = re.compile(r"ADD[_ ]INFO\W*", re.IGNORECASE)
_KEPT_BY_USAGI = ("table", "column", "field", "makes_row")
_HEADER_WITHIN = 30


@dataclass(frozen=True)
class CodeLayout:
    """A code list's header, and the positions of what it holds."""

    header: Row
    positions: dict[str, list[int]]

    def __contains__(self, content: str) -> bool:
        return content in self.positions

    def cell(self, row: Row, content: str) -> str:
        """The row's text for one kind of content. Several cells are joined."""
        at = self.positions.get(content, ())
        return row.at(at[0]) if len(at) == 1 else "; ".join(filter(None, map(row.at, at)))

    @property
    def unread(self) -> list[int]:
        """The positions of the columns that are passed over."""
        read = {i for at in self.positions.values() for i in at}
        return [i for i in range(len(self.header.cells)) if i not in read]

    @property
    def has_concepts(self) -> bool:
        return any(content in self for content in ("concept_id", "concept_ids", "predicate_id"))


def is_code_header(header: str) -> bool:
    """Whether a code list may have this header."""
    return bool(_content(header)) or any(_rank(header, each) is not None for each in _RANKED)


def find_code_layout(sheet: Sheet) -> CodeLayout | None:
    """The layout of a sheet that lists codes or names; None for any other sheet."""
    rows = sheet.head[:_HEADER_WITHIN]
    layouts = [_layout(row) for row in rows if len(row.filled) > 1]
    best = max(layouts, key=lambda layout: len(layout.positions), default=None)
    if best and len(best.positions) > 1 and ("code" in best or "name" in best):
        return best
    # A name may have a comma in it, so a list of names need not have one cell on every row.
    if rows and len(rows[0].filled) == 1 and 2 * len(layouts) <= len(rows):
        return _single_column(rows)
    first = _layout(rows[0]) if rows else None
    return first if first and ("code" in first or "name" in first) else None


def _single_column(rows: Sequence[Row]) -> CodeLayout:
    """The layout of a bare list, which may have a title, and need not have a header."""
    at = rows[0].cells.index(rows[0].filled[0])
    headers = [row for row in rows[:4] if len(row.filled) == 1 and _is_plain_header(row.at(at))]
    headers += [row for row in rows[:1] if is_code_header(row.at(at))]
    header = headers[0] if headers else Row(0, [""] * (at + 1))
    return CodeLayout(header, {"code" if "code" in _layout(header) else "name": [at]})


def _is_plain_header(text: str) -> bool:
    return any(_rank(text, content) in (0, 1) for content in _RANKED)


def _layout(header: Row) -> CodeLayout:
    positions: dict[str, list[int]] = {}
    for i, cell in enumerate(header.cells):
        if (content := _content(cell)) and (content == "context" or content not in positions):
            positions.setdefault(content, []).append(i)
    if "predicate_id" in positions and "subject_id" in positions:
        positions["code"] = positions["subject_id"]
    else:  # Outside SSSOM, a subject is a person.
        positions.pop("subject_id", None)
    for content in (each for each in _RANKED if each not in positions):
        free = (i for i in CodeLayout(header, positions).unread if header.cells[i])
        ranked = [(rank, i) for i in free if (rank := _rank(header.cells[i], content)) is not None]
        if ranked:
            positions[content] = [min(ranked)[1]]
    # "Value" is the code beside a label, and the label beside a code.
    for i in CodeLayout(header, positions).unread:
        if plain(header.cells[i]) in ("value", "values"):
            positions.setdefault("name" if "code" in positions else "code", [i])
    counted = positions.keys() & {"frequency", "concept_id"}
    if len(counted) == 1 and len(header.filled) == 2 and not positions.keys() & _RANKED.keys():
        # A column's values with their counts stand under the column's own name.
        taken = positions[min(counted)]
        other = next(i for i, cell in enumerate(header.cells) if cell and i not in taken)
        positions = {each: positions[each] for each in counted} | {"name": [other]}
    return CodeLayout(header, positions)


@lru_cache(maxsize=4096)
def _content(header: str) -> str:
    """What a header means, unless that is the code or its name, for which headers compete."""
    if header == "ADD_INFO:release":  # In our own export. It says nothing of the code.
        return ""
    if _ADDED.match(header):
        added = _content(_ADDED.sub("", header))
        return added if added in _KEPT_BY_USAGI else "context"
    text = plain(header[:80])
    return next((name for name, it in _EXACT.items() if re.fullmatch(it, text, re.VERBOSE)), "")


@lru_cache(maxsize=4096)
def _rank(header: str, content: str) -> int | None:
    text = plain(re.sub(r"(?<=.)\(.*\)", "", header[:80]))
    if _ABOUT_TARGET.fullmatch(text):
        return None
    for rank, pattern in enumerate(_RANKED[content]):
        # "Folic acid" ends in "id" too, so an id is a word of its own or follows a known word.
        lone_id = text.endswith("id") and not re.search(
            rf"(?:[\W_]|\b|(?i:{_SUBJECTS}|code|source))(?i:id)$|[a-z]I[dD]$", header
        )
        if re.fullmatch(pattern, text) and not lone_id:
            return rank
    words = {"code"} if content == "code" else {"name", "label", "description"}
    found = meanings(header) - {"source"}
    return 1 if found and found <= words else None
