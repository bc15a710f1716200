"""Reading one element of CREATE TABLE or ALTER TABLE ADD: a column, a key or a constraint."""

import re

from omopmap.readers.choices.text import find_list
from omopmap.readers.formats.ddl.clause import Clause, Word
from omopmap.readers.formats.relations import Relation
from omopmap.schema.dictionary import Column

_AFTER_TYPE = re.compile(
    r"NOT|NULL|DEFAULT|PRIMARY|FOREIGN|REFERENCES|CONSTRAINT|UNIQUE|CHECK|COMMENT|COLLATE|CHARSET|"
    r"GENERATED|IDENTITY|AUTO_?INCREMENT|AS|ON|ENCODE|ENCRYPT(ED)?|MASKED|MASKING|TAG|SPARSE|"
    r"ROWGUIDCOL|FILESTREAM|(IN)?VISIBLE|OPTIONS|STORAGE|COMPRESSION|AFTER|FIRST|USING"
)
_NOT_A_COLUMN = (
    *(("CHECK",), ("UNIQUE",), ("DEFAULT",), ("EXCLUDE", "USING"), ("EXCLUDE", "(")),
    *(("PERIOD", "FOR"), ("SUPPLEMENTAL", "LOG"), ("PARTITION", "("), ("ROW", "ACCESS")),
    *(("FULLTEXT", "KEY"), ("FULLTEXT", "INDEX"), ("SPATIAL", "KEY"), ("SPATIAL", "INDEX")),
)
_REMARK = re.compile(r"[ \t]*,?[ \t]*(?:--+(.*)|/\*(.*?)\*/)")

_SETTING = re.compile(
    r"""\b(?: (?:max|min|longest|shortest|avg|len|size|width|precision|scale)
        (?:imum|gth)? [\s_.]*+ ){1,3}
        (?:is\s|of\s|[=:])? \s*+ \d[\d.,]*+ (?:\s*(?:char\w*|bytes|digits))?
    | \b[^\W\d]\w*+ \s*+=\s*+ -?\d[\d.,]*+ %?
    | \b\d++ \s*+ (?:char\w*|bytes|digits)
    | \b(?:n?(?:var)?char2?|numeric|number|decimal) \s*+ \([\d, ]++\)
    | \b(?:not\s+)?null(?:able)?\b""",
    re.IGNORECASE | re.VERBOSE,
)


def read_element(relation: Relation, element: Clause, *, new: bool = True) -> None:
    """Add a column or a key to `relation`, ignoring other constraints and indexes.

    `new` is False where the element changes a column that is already there.
    """
    if element.take("CONSTRAINT") and element.peek() not in ("PRIMARY", "FOREIGN"):
        element.word()
        if element.peek() not in ("PRIMARY", "FOREIGN"):
            return
    if element.take("PRIMARY", "KEY"):
        relation.set_primary_key(element.names())
    elif element.take("FOREIGN", "KEY"):
        _foreign_key(relation, element.names(), element)
    elif not (any(element.take(*start) for start in _NOT_A_COLUMN) or _is_index(element)):
        read_column(relation, element, new=new)


def read_column(relation: Relation, element: Clause, *, new: bool = False) -> None:
    name = element.word().strip()
    kind = read_type(element)
    if comment := element.seek("COMMENT"):
        description = comment.string()
    else:  # A remark at the end of the column's line.
        remark = _REMARK.match(element.sql, element.words[-1].end)
        description = _described(remark[1] or remark[2] or "") if remark else ""
    column = Column("", name, kind, description, element.seek("PRIMARY", "KEY") is not None)
    (relation.define if new else relation.add)(column)
    _foreign_key(relation, [name], element)


def _described(remark: str) -> str:
    """A remark's text, or nothing if it only gives settings, as `max=9, not null` does."""
    has_more = re.search(r"[^\W_]", _SETTING.sub("", remark)) or find_list(remark)[1]
    return remark.strip() if has_more else ""


def read_type(element: Clause) -> str:
    """The type as it is written, without SQL Server's brackets and without quoted values."""
    first = element.at
    while element and not _ends_type(element):
        element.at += 1
    if element.at == first:
        return ""
    written = element.sql[element.words[first].start : element.words[element.at - 1].end]
    return " ".join(re.sub(r"\[([^\W\d]\w*)\]", r"\1", written).split())


def _ends_type(element: Clause) -> bool:
    word, following = element.peek(), element.peek(1)
    if _has_string(element.words[element.at]):
        return True
    if word == "WITH":
        return following not in ("TIME", "LOCAL")
    return (word, following) == ("CHARACTER", "SET") or _AFTER_TYPE.fullmatch(word) is not None


def _has_string(word: Word) -> bool:
    return word.keyword == "'" or any(map(_has_string, word.inner))


def _is_index(element: Clause) -> bool:
    """Whether the element is an index, as `KEY by_day (day)` is and `key varchar(10)` is not."""
    if element.peek() not in ("KEY", "INDEX", "FULLTEXT", "SPATIAL"):
        return False
    if element.peek(2) in ("USING", "CLUSTERED", "NONCLUSTERED", "UNIQUE"):
        return element.seek("(") is not None
    inner = next((w.inner for w in element.words[element.at : element.at + 3] if w.inner), None)
    return inner is not None and not (inner[0].text.isdigit() or inner[0].keyword in ("MAX", "'"))


def _foreign_key(relation: Relation, names: list[str], element: Clause) -> None:
    if target := element.seek("REFERENCES"):
        table = target.path()[-1]
        relation.set_foreign_key(names, table, [item.word() for item in target.bracketed()])
