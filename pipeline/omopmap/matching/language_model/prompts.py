"""What a language model is asked: instructions, and a prompt for each table or part of one."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files

import numpy as np

from omopmap.hashing import digest
from omopmap.matching.arrays import Ints
from omopmap.matching.scores import Scores
from omopmap.schema.cdm import Cdm
from omopmap.schema.dictionary import Column, Dictionary, Table
from omopmap.schema.series import find_series

MOST_FIELDS = 12
"""The most fields that an answer may give for one column."""
SHORTLIST = 6
_PART = 40
"""The most columns asked about in one prompt."""
_OUTLINE, _OTHER_COLUMNS, _DESCRIPTION = 5000, 2000, 300
"""Limits in characters. They bound a prompt's size, so that cost is linear in the schema's."""
_FIRST_COLUMNS = 8


@dataclass(frozen=True)
class Prompt:
    """The question about one table, or about part of a wide one."""

    table: str
    text: str
    columns: Mapping[str, Sequence[int]]
    """For each column asked about, by name, the positions of the columns that take its answer."""
    subject: str
    """A hash of what the text says of this table. It leaves out the shortlists and the outline, so
    that an answer outlasts a new matcher and changes to other tables."""


def instructions(cdm: Cdm) -> str:
    """The system message, which is the same for every prompt."""
    tables = (
        f"{table.name}: {_clipped(table.description)}\n  {' '.join(f.name for f in table.fields)}"
        for table in cdm.tables
    )
    template = files(__package__).joinpath("instructions.txt").read_text("utf-8")
    return template.format(version=cdm.version, most=MOST_FIELDS, tables="\n".join(tables))


def prompts(scores: Scores) -> Iterator[Prompt]:
    """The prompts for a source, in the dictionary's order, with shortlists from `scores`."""
    return table_prompts(scores.dictionary, scores.cdm, scores.best(SHORTLIST))


def table_prompts(dictionary: Dictionary, cdm: Cdm, shortlists: Ints) -> Iterator[Prompt]:
    """The prompts for a dictionary, given a row of fields' positions for each column."""
    outlines = _outlines(dictionary.tables)
    recurrence = Counter(column.key[1] for column in dictionary.columns)
    # In the CDM's order, so that a model cannot agree with the matcher by copying its ranking.
    shortlists = np.sort(shortlists)

    def entry(group: Sequence[int]) -> str:
        columns = [dictionary.columns[i] for i in group]
        fields = (cdm.fields[j] for j in shortlists[group[0]])
        shortlist = " ".join(f"{field.table}.{field.name}" for field in fields)
        return f"{_describe(columns, recurrence[columns[0].key[1]])}\n  shortlist: {shortlist}"

    for table, outline in zip(dictionary.tables, outlines, strict=True):
        start = dictionary.index[table.columns[0].key]
        groups = [[start + i for i in group] for group in _groups(table.columns)]
        names = [dictionary.columns[group[0]].name for group in groups]
        for part in np.array_split(range(len(groups)), -(-len(groups) // _PART)):
            first, end = part[0], part[-1] + 1
            heading = f"Table {_quoted(table.name)}\n{_clipped(table.description)}".strip()
            others = _other_columns(names, first, end)
            sections = [
                f"The source's tables\n{outline}",
                heading,
                others,
                "\n".join(["Columns to answer", *map(entry, groups[first:end])]),
            ]
            asked = dict(zip(names[first:end], groups[first:end], strict=True))
            own = [_describe([dictionary.columns[i] for i in group]) for group in asked.values()]
            text = "\n\n".join(filter(None, sections))
            yield Prompt(table.name, text, asked, digest(heading, others, own))


def _groups(columns: Sequence[Column]) -> list[list[int]]:
    """Group the columns that share one answer: a series after its first, if described alike."""
    series, begun = find_series(columns), set()
    groups: dict[object, list[int]] = {}
    for i, column in enumerate(columns):
        label: object = i
        if i in series:
            kind = series[i][0], column.type, re.sub(r"\d+", "", column.description)
            label = kind if kind in begun else i
            begun.add(kind)
        groups.setdefault(label, []).append(i)
    return list(groups.values())


def _describe(group: Sequence[Column], tables: int = 1) -> str:
    """One line on a group's first column, whose name occurs in that many `tables`."""
    column, *alike = group
    facts = [
        _quoted(column.name),
        _clipped(column.type, 40),
        "primary key" if column.primary_key else "",
        f"references {_clipped(column.references)}" if column.references else "",
        f"in {tables} tables" if tables > 1 else "",
        f"also stands for its series up to {_quoted(alike[-1].name)}" if alike else "",
        _clipped(column.description),
    ]
    return " | ".join(filter(None, facts))


def _outlines(tables: Sequence[Table]) -> Iterator[str]:
    """For each table, the fullest outline of the source that fits the limit."""
    for shown in (_FIRST_COLUMNS, _FIRST_COLUMNS // 2):
        if len(whole := "\n".join(_summary(table, shown) for table in tables)) <= _OUTLINE:
            return (whole for _ in tables)
    names = [table.name for table in tables]
    return (_listed(_nearest(names, t, _OUTLINE), len(names)) for t in range(len(names)))


def _summary(table: Table, shown: int) -> str:
    about = f" ({_clipped(table.description, 10 * shown)})" if table.description else ""
    names = [column.name for column in table.columns[:shown]]
    return f"{_clipped(table.name)}{about}: {_listed(names, len(table.columns))}"


def _other_columns(names: Sequence[str], first: int, end: int) -> str:
    """The table's first columns, where its keys and dates usually are, and those near the part."""
    others = [*names[:first], *names[end:]]
    shown = dict.fromkeys([*others[:_FIRST_COLUMNS], *_nearest(others, first, _OTHER_COLUMNS)])
    return f"Its other columns\n{_listed(list(shown), len(others))}" if others else ""


def _nearest(names: Sequence[str], at: int, room: int) -> Sequence[str]:
    """The longest run of names around position `at` that fits in `room` characters."""
    low = high = at
    while low > 0 or high < len(names):
        before = high >= len(names) or (low > 0 and at - low < high - at)
        room -= len(names[low - 1 if before else high]) + 2
        if room < 0:
            break
        low, high = (low - 1, high) if before else (low, high + 1)
    return names[low:high]


def _listed(names: Sequence[str], total: int) -> str:
    return ", ".join([*map(_clipped, names), *["..."] * (len(names) < total)])


def _quoted(name: str) -> str:
    return json.dumps(name, ensure_ascii=False)


def _clipped(text: str, length: int = _DESCRIPTION) -> str:
    """The text on one line, cut to `length` characters."""
    line = " ".join(text.split())
    return line if len(line) <= length else f"{line[: length - 3]}..."
