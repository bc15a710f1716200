"""Mappings to export: the example, small ones written in place, and awkward generated ones."""

from contextlib import suppress
from dataclasses import replace
from datetime import UTC
from functools import cache
from pathlib import Path

from hypothesis import strategies as st

from omopmap.exports.formats import export
from omopmap.exports.specification import Specification
from omopmap.readers.dictionary import read_dictionary
from omopmap.readers.mapping import read_mapping
from omopmap.readers.sheets.grid import MISSING
from omopmap.schema.catalogue import load_cdm
from omopmap.schema.constants import constant_expression
from omopmap.schema.dictionary import Column, Dictionary, Table
from omopmap.schema.mapping import Kind, Pair, Status, infer_kind, sql_text

EXAMPLES = Path(__file__).parents[2] / "examples"
CDM = load_cdm()
TABLES = [table.name for table in CDM.tables]
AWKWARD = (
    *("=1+1", "'=SUM(A1)", "-5", "@a", "+44", "{=A1}", "007", "1e3", "n/a", "0", "a,b;c\td|e"),
    *("<script>alert(1)</script>", "</script><b>", "<r>a & b</r>", "_x000D_", "{{ 1 + 1 }}"),
    *('say "hi"', "O'Neil", "a.b", "two\nlines", "*/ --", "back\\", "生年月日", "Größe", "order"),
    *("'+ve'", "+ve'", "''-x'"),
)


@cache
def example():
    dictionary = read_dictionary([EXAMPLES / "dictionary.csv"]).dictionary
    pairs = read_mapping(EXAMPLES / "mapping.csv", dictionary, CDM)
    return Specification("example", dictionary, CDM, pairs)


def exported(format, spec, **options):
    return export(format, spec, **options)


def pair(source, target, status=Status.REVIEWED, **details):
    """From `table.column` to `table.field`; "." stands for no column, or no field."""
    source, target = source.split(".", 1), tuple(target.split("."))
    kind = infer_kind(CDM.fields[CDM.index[target]] if target[1] else None)
    made = Pair(*source, *target, status, kind if source[1] else Kind.CONSTANT)
    return replace(made, **details)


def small(*pairs, **types):
    """A source with just the columns that `pairs` name."""
    tables = {}
    for table, name in dict.fromkeys((p.source_table, p.source_column) for p in pairs):
        if name:
            tables.setdefault(table, []).append(Column(table, name, types.get(name, "")))
    dictionary = Dictionary(tuple(Table(name, tuple(own)) for name, own in tables.items()))
    return Specification("small", dictionary, CDM, pairs)


def awkward():
    """Each awkward text in every place that holds a user's text."""
    tables = tuple(Table(text, (Column(text, text, "text", text),), text) for text in AWKWARD)
    target = "observation", "value_as_string"
    pairs = [
        Pair(
            text,
            text,
            *target,
            Status.REVIEWED,
            Kind.COPY,
            None,
            text,
            group=text,
            logic=text,
            comment=text,
        )
        for text in AWKWARD
    ]
    return Specification('<i>"=x\n{{', Dictionary(tables), CDM, pairs)


texts = st.sampled_from(AWKWARD) | st.text("aZ9 é語_=+-@'\"<>&,;.\\{}%\n", max_size=10).map(
    str.strip
)
# A mapping file reads these as an empty cell, so they cannot be names.
names = texts.filter(lambda name: name not in {"", "-", "N/A", *MISSING})
SQL = (
    *("x = 'a\xa0b'", "'-' || 'e\u0301\u200b'", "x IN (\n" + "'a'," * 30 + "\n'b')"),
    *("-x", "- 1 * x", "'-' || x", "'a  b ' || x", "x = 'O''Neil'", '"a b" > 0', "+x", "'=' = x"),
    *("CASE\n  WHEN x IN (1,2) THEN 'a\nb'\n\nEND", "-- it's\nx", "x LIKE '%;\t|'", "NULL = x"),
)
sql = st.just("") | st.sampled_from(SQL)


def value_for(field):
    """Constants that `field` can hold, as they are saved, and SQL that names no column."""
    found = ["", "NULL", "coalesce(NULL, 'a  b')", "'-' || 'a'"]
    for text in ("-5", "2020-01-01", "+ve", " a", "O'Neil"):
        with suppress(ValueError):
            found.append(constant_expression(sql_text(text), field))
    return st.sampled_from(found)


@st.composite
def specifications(draw):
    def distinct(most):
        return draw(st.lists(names, min_size=1, max_size=most, unique_by=str.casefold))

    def row(source, field):
        kind = draw(st.sampled_from([Kind.COPY, Kind.LOOKUP, Kind.KEY, Kind.DERIVED]))
        made = Pair(
            *source,
            *(field.key if field else ("", "")),
            draw(st.sampled_from(Status)),
            Kind.NONE if not field else kind if source[1] else Kind.CONSTANT,
            draw(st.none() | st.integers(0, 10_000).map(lambda n: n / 10_000)),
            draw(st.just("") | texts),
            draw(st.none() | st.datetimes(timezones=st.just(UTC))),
            **{name: draw(st.just("") | texts) for name in ("group", "logic", "comment")},
            by_domain=draw(st.booleans()),
            expression=draw(sql if source[1] else value_for(field) if field else st.just("")),
            vocabulary=draw(st.sampled_from(["", "ICD10CM, SNOMED"])) if source[1] else "",
            filter=draw(sql),
            join=draw(st.sampled_from(["", "a.id = b.id", "a.id = b.id\nc.id = b.c"])),
        )
        if not (source[1] or field):
            return replace(made, kind=Kind.TABLE, target_table=draw(st.sampled_from(TABLES)))
        # Only the matcher's own rows have a probability and no author. Their kind is the usual.
        if made.probability is not None and not (made.decided_by or made.decided_at):
            kind = infer_kind(field) if source[1] else Kind.CONSTANT
            return replace(made, status=Status.PROPOSED, kind=kind)
        return made

    tables = [
        Table(t, tuple(Column(t, c, "", draw(texts)) for c in distinct(3)), draw(texts))
        for t in distinct(2)
    ]
    dictionary = Dictionary(tuple(tables))
    fields = st.lists(st.sampled_from(CDM.fields[:3]) | st.sampled_from(CDM.fields), max_size=3)
    owners = st.sampled_from([table.name for table in tables])
    pairs = [row((draw(st.just("") | owners), ""), field) for field in draw(fields)]
    pairs += [row((table, ""), None) for table in draw(st.lists(owners, max_size=2))]
    for column in dictionary.columns:
        pairs += [row((column.table, column.name), f) for f in draw(fields | st.just([None]))]
    unique = {(p.source, p.target, p.group): p for p in pairs}
    return Specification(draw(names), dictionary, CDM, list(unique.values()))
