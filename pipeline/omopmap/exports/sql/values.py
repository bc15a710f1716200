"""The SQL that fills one field from its pairs, and what it leaves to a person."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from omopmap.exports.specification import Specification
from omopmap.exports.sql.dialect import Dialect, family
from omopmap.schema.cdm import Field
from omopmap.schema.constants import constant_value
from omopmap.schema.dictionary import Column
from omopmap.schema.mapping import Kind, Pair, Status

_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")
_QUOTED = re.compile(r"'(?:[^']|'')*'|\"[^\"]*\"")
_BIRTH_PARTS = {
    "year_of_birth": "year|yr|yob",
    "month_of_birth": "month|mob",
    "day_of_birth": "day",
}
_MOST_NAMED = 8


@dataclass(frozen=True, slots=True)
class Value:
    sql: str
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Values:
    """Writes values for the source of `specification`, whose table is aliased as `s`."""

    specification: Specification
    dialect: Dialect

    def of(self, field: Field, pairs: Sequence[Pair]) -> Value:
        if not pairs:
            todo = "required, and nothing feeds it" if field.required else ""
            return self.blank(field, todo)
        if len({(pair.source, pair.kind, pair.expression) for pair in pairs}) > 1:
            if any(pair.status is Status.DISPUTED for pair in pairs):
                return self.blank(field, "DISPUTED: settle what feeds it")
            names = [pair.source_column or f"the constant {pair.expression}" for pair in pairs]
            more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
            listed = ", ".join(names[:_MOST_NAMED]) + more
            return self.blank(field, f"several feed it ({listed}): choose, combine or group them")
        pair = pairs[0]
        value = (
            self._from_column(field, pair) if pair.source_column else self._constant(field, pair)
        )
        doubts = {p.status for p in pairs} - {Status.REVIEWED}
        notes = [f"{status.upper()}, not settled by a person" for status in sorted(doubts)]
        if pair.source_column and pair.logic:
            notes.append(f"TODO apply the logic: {pair.logic}")
        return Value(value.sql, (*value.notes, *notes))

    def blank(self, field: Field, todo: str = "") -> Value:
        """NULL, or the concept 0 ("no matching concept") where a concept is wanted."""
        zero = "concept_id" in field.name and todo
        sql = "0" if zero else self.dialect.cast("NULL", field.type)
        return Value(sql, (f"TODO {todo}",) if todo else ())

    def column(self, column: Column) -> str:
        return f"s.{self.dialect.source_name(column.name)}"

    def _constant(self, field: Field, pair: Pair) -> Value:
        """Only a number or quoted text is taken for the value itself; all else is a note."""
        logic, holds = pair.expression, family(field.type)
        if _NUMBER.fullmatch(logic) and holds == "number":
            return Value(logic)
        if _NUMBER.fullmatch(logic) and holds == "text":
            return Value(self.dialect.text(logic))
        if _QUOTED.fullmatch(logic) and holds != "number":
            text = self.dialect.text(constant_value(logic))
            return Value(text if holds == "text" else self.dialect.cast(text, field.type))
        return self.blank(field, f"write the constant: {logic or pair.logic}")

    def _from_column(self, field: Field, pair: Pair) -> Value:
        column = self.specification.column(pair)
        if "concept_id" in field.name or pair.kind is Kind.LOOKUP:
            return self.blank(field, f"look up {column.name} in the vocabulary")
        if field.name in _BIRTH_PARTS:
            return self._birth_part(field, column)
        given, wanted = family(column.type), family(field.type)
        if pair.kind in (Kind.DERIVED, Kind.CONSTANT) or {given, wanted} == {"time", "number"}:
            return self.blank(field, f"derive it from {column.name}")
        if given == wanted == "text":
            return Value(self.column(column))
        sql = self.dialect.cast(self.column(column), field.type)
        if given == wanted or wanted == "text":
            return Value(sql)
        check = "reads as a date" if wanted == "time" else "holds numbers only"
        remedy = ", or number it through a key table" if pair.kind is Kind.KEY else ""
        return Value(sql, (f"TODO check that {column.name} {check}{remedy}",))

    def _birth_part(self, field: Field, column: Column) -> Value:
        """From a date, or from a column named for the part. An age, say, is left to a person."""
        given, name = family(column.type), column.name.lower()
        named = [part for part, pattern in _BIRTH_PARTS.items() if re.search(pattern, name)]
        dated = re.search("date|dob|dt|birthday", name)
        if given == "time" or (dated and given != "number"):
            date = self.dialect.cast(self.column(column), "date")
            sql = self.dialect.date_part(field.name.removesuffix("_of_birth"), date)
            check = () if given == "time" else (f"TODO check that {column.name} reads as a date",)
            return Value(sql, check)
        if named == [field.name] and re.search("b(ir|r)?th|ob$|born", name) and not dated:
            return Value(self.dialect.cast(self.column(column), field.type))
        return self.blank(field, f"derive it from {column.name}")
