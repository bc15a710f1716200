"""Translating a steward's expression: it is parsed, and rebuilt from allowed constructs only.

Columns are read as text, and converted where the expression needs a number, a date or a truth.
A value that does not convert is NULL, so no row can make an expression fail.
"""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from enum import Enum
from typing import Any

import sqlglot
from sqlglot import exp

from omopmap.etl.date_formats import date_in_format
from omopmap.etl.relations import Relations, RuleError
from omopmap.etl.trees import Tree, all_of, any_of, case, cast, concatenated, first, literal, sql
from omopmap.schema.datatypes import Datatype, classify
from omopmap.schema.dictionary import Column

LONGEST, DEEPEST, _HEAVIEST = 10_000, 60, 60_000
_MOST_NODES = 12_000
"""Some conversions copy their operand, so a short expression can double its tree at each level."""
FUNCTIONS = (
    "ABS, CAST, CEIL, COALESCE, CONCAT, CONCAT_WS, DATE_DIFF, DAY, EXTRACT, FLOOR, GREATEST, IF, "
    "LEAST, LEFT, LENGTH, LOWER, LPAD, MAKE_DATE, MONTH, NULLIF, POWER, REPLACE, RIGHT, ROUND, "
    "SPLIT_PART, STRPTIME, SUBSTRING, TO_DATE, TRIM, UPPER and YEAR"
)
_SECONDS = {"SECOND": 1, "MINUTE": 60, "HOUR": 3600, "DAY": 86400, "WEEK": 604800}
_MONTHS = {"MONTH": 1, "YEAR": 12}
_TRUTH = (
    "CASE WHEN LOWER(:x) IN ('true', 't', 'yes', 'y') THEN 1 "
    "WHEN LOWER(:x) IN ('false', 'f', 'no', 'n') THEN 0 ELSE ETL_READ_NUMBER(:x) END"
)


class Sort(Enum):
    """The type of an expression's value."""

    TEXT = "text"
    NUMBER = "a number"
    DATE = "a date"
    TRUTH = "true or false"
    NULL = "NULL"


@dataclass(frozen=True, slots=True)
class Scalar:
    """A translated expression."""

    tree: Tree
    sort: Sort
    declared: Datatype | None = None
    """For a bare column, whose tree is text: what the dictionary says that it holds."""

    @property
    def meaning(self) -> Sort:
        """Its type or, for a bare column, the type that the dictionary declares."""
        if self.declared and self.declared.numeric:
            return Sort.NUMBER
        return Sort.DATE if self.declared is Datatype.DATE else self.sort

    def to(self, sort: Sort) -> Tree:
        """Convert its tree to another type. Raises RuleError where there is no conversion."""
        if self.sort is sort or sort is Sort.NULL:
            return self.tree
        if self.sort is Sort.NULL:
            types = {Sort.TEXT: "text", Sort.DATE: "datetime"}
            return sql("1 = NULL") if sort is Sort.TRUTH else cast(None, types.get(sort, "float"))
        if self.tree.is_string and sort is not Sort.TRUTH:
            return _typed_literal(self.tree.name, sort)
        if self.tree.is_int and sort is Sort.TEXT:
            return literal(self.tree.sql())
        if template := _CONVERSIONS.get((self.sort, sort)):
            tree: Tree = sql(_TRUTH if self._is_flag(sort) else template, x=self.tree)
            return tree
        raise RuleError(f"It uses {self.sort.value} where {sort.value} is needed.")

    def _is_flag(self, sort: Sort) -> bool:
        return self.declared is Datatype.FLAG and (self.sort, sort) == (Sort.TEXT, Sort.NUMBER)


_CONVERSIONS = {
    (Sort.TEXT, Sort.NUMBER): "ETL_READ_NUMBER(:x)",
    (Sort.TEXT, Sort.DATE): "ETL_READ_TIMESTAMP(:x)",
    (Sort.TEXT, Sort.TRUTH): f"{_TRUTH} <> 0",
    (Sort.NUMBER, Sort.TEXT): "ETL_NUMBER_TEXT(:x)",
    (Sort.NUMBER, Sort.DATE): "ETL_READ_TIMESTAMP(ETL_NUMBER_TEXT(:x))",
    (Sort.NUMBER, Sort.TRUTH): ":x <> 0",
    (Sort.DATE, Sort.TEXT): "REPLACE(ETL_DATE_TEXT(:x), ' 00:00:00', '')",
    (Sort.TRUTH, Sort.TEXT): "CASE WHEN :x THEN '1' WHEN NOT :x THEN '0' END",
    (Sort.TRUTH, Sort.NUMBER): "CASE WHEN :x THEN 1 WHEN NOT :x THEN 0 END",
}
_T, _N, _D, _B = Sort.TEXT, Sort.NUMBER, Sort.DATE, Sort.TRUTH
# For each operator: its template, its result's type, and the type of its operands.
_PLAIN: dict[type[Tree], tuple[str, Sort, Sort]] = {
    exp.Not: ("NOT :a", _B, _B),
    exp.Neg: ("0 - :a", _N, _N),
    exp.Mul: ("ETL_FLOAT(:a) * :b", _N, _N),
    exp.Div: ("ETL_FLOAT(:a) / NULLIF(:b, 0)", _N, _N),
    exp.IntDiv: ("ETL_WHOLE(ETL_FLOAT(:a) / NULLIF(:b, 0))", _N, _N),
    exp.Mod: (":a - :b * ETL_WHOLE(ETL_FLOAT(:a) / NULLIF(:b, 0))", _N, _N),
    exp.Abs: ("ABS(:a)", _N, _N),
    exp.Floor: ("FLOOR(:a)", _N, _N),
    exp.Ceil: ("CEIL(:a)", _N, _N),
    exp.Upper: ("UPPER(:a)", _T, _T),
    exp.Lower: ("LOWER(:a)", _T, _T),
    exp.Trim: ("TRIM(:a)", _T, _T),
    exp.Length: ("LENGTH(:a)", _N, _T),
    exp.DPipe: (":a || :b", _T, _T),
    exp.Year: ("EXTRACT(YEAR FROM :a)", _N, _D),
    exp.Month: ("EXTRACT(MONTH FROM :a)", _N, _D),
    exp.Day: ("EXTRACT(DAY FROM :a)", _N, _D),
    exp.Date: ("ETL_TIMESTAMP(ETL_DATE(:a))", _D, _D),
}
_COMPARISONS: dict[type[Tree], str] = {
    exp.EQ: "=",
    exp.NEQ: "<>",
    exp.LT: "<",
    exp.LTE: "<=",
    exp.GT: ">",
    exp.GTE: ">=",
}


def translate(text: str, read: Callable[[str, str], tuple[Tree, Column]]) -> Scalar:
    """Translate the expression `text`. Raises RuleError if it is not allowed.

    `read` takes a table's name (or "") and a column's, and returns the SQL and the column.
    """
    if len(text) > LONGEST:
        raise RuleError(f"It is longer than {LONGEST:,} characters. A value map may serve better.")
    if "\0" in text:
        raise RuleError("It holds a NUL character. Type it again.")
    try:
        parsed = sqlglot.parse(text, read="duckdb")
    except sqlglot.ParseError as error:
        near = next((each["highlight"] for each in error.errors), "") or text[-20:]
        raise RuleError(
            f"It is not SQL near {near[:40]!r}. Put text in single quotes, and a column with an "
            "unusual name in double quotes."
        ) from None
    except sqlglot.TokenError:
        raise RuleError("A quotation mark or a comment is not closed.") from None
    except Exception:  # On text that is far from SQL, the parser fails in many ways.
        raise RuleError("It is not an SQL expression, or is nested too deeply.") from None
    if len(parsed) != 1 or parsed[0] is None:
        raise RuleError("Write one expression, with no semicolon.")
    return _Translator(read).scalar(parsed[0])


def columns_of(
    text: str, relations: Relations, scope: Sequence[str], *, condition: bool = False
) -> list[Column]:
    """The columns that an expression reads. Raises RuleError if it cannot be used."""
    found = []

    def read(table: str, name: str) -> tuple[Tree, Column]:
        found.append(relations.resolve(table, name, scope))
        return exp.Var(this="x"), found[-1]

    scalar = translate(text, read)
    if condition and scalar.sort is not Sort.TRUTH and scalar.declared is None:
        raise RuleError("A filter must be true or false, such as voided = 0.")
    return found


class _Translator:
    def __init__(self, read: Callable[[str, str], tuple[Tree, Column]]) -> None:
        self._read, self._depth = read, 0

    def scalar(self, node: Any) -> Scalar:
        if not isinstance(node, Tree):
            raise RuleError("A function lacks one of its arguments.")
        self._depth += 1
        if self._depth > DEEPEST:
            raise RuleError("It is nested too deeply.")
        if type(node) in _PLAIN:
            found = self._plain(node)
        elif type(node) in _COMPARISONS:
            found = self._compare(_COMPARISONS[type(node)], *self._operands(node))
        else:
            found = getattr(self, f"_on_{node.key}", self._refuse)(node)
        self._depth -= 1
        if len([*found.tree.walk()]) > _MOST_NODES or _weight(found.tree) > _HEAVIEST:
            raise RuleError("It is too intricate. Make it simpler, or use a value map.")
        return found

    def _refuse(self, node: Tree) -> Scalar:
        if isinstance(node, exp.Func):
            called = node.name if isinstance(node, exp.Anonymous) else node.sql_name()
            raise RuleError(f"{called.upper()[:40]} is not allowed in this form. Use {FUNCTIONS}.")
        raise RuleError(
            "Write one value or condition from the row's own columns: no query, statement, "
            "window or parameter."
        )

    def _only(self, node: Tree, *known: str) -> None:
        """Refuse a form of a function whose further arguments would be ignored."""
        for argument, value in node.args.items():
            if isinstance(value, Tree | list | str) and value and argument not in ("this", *known):
                self._refuse(node)

    def _operands(self, node: Tree) -> list[Scalar]:
        return [self.scalar(node.this), self.scalar(node.expression)]

    def _as(self, node: Any, sort: Sort) -> Tree:
        return self.scalar(node).to(sort)

    def _plain(self, node: Tree) -> Scalar:
        template, gives, takes = _PLAIN[type(node)]
        if isinstance(node, exp.Neg) and node.this.is_number:
            return Scalar(exp.Paren(this=exp.Neg(this=self._as(node.this, _N))), _N)
        binary = ":b" in template
        self._only(node, *["expression"] * binary)
        second = self._as(node.expression, takes) if binary else None
        return Scalar(sql(template, a=self._as(node.this, takes), b=second), gives)

    def _on_column(self, node: exp.Column) -> Scalar:
        if not all(isinstance(part, exp.Identifier) for part in node.parts):
            return self._refuse(node)
        *path, name = (part.name for part in node.parts)
        tree, found = self._read(".".join(path), name)
        return Scalar(tree, _T, classify(found.type))

    def _on_literal(self, node: exp.Literal) -> Scalar:
        if node.is_string:
            return Scalar(literal(node.name), _T)
        return Scalar(_typed_literal(node.name, _N), _N)

    def _on_null(self, _: Tree) -> Scalar:
        return Scalar(exp.Null(), Sort.NULL)

    def _on_boolean(self, node: Tree) -> Scalar:
        return Scalar(sql("1 = :n", n=int(node.this)), _B)

    def _on_paren(self, node: Tree) -> Scalar:
        return self.scalar(node.this)

    def _on_and(self, node: exp.And) -> Scalar:
        return Scalar(all_of([self._as(part, _B) for part in node.flatten()]), _B)

    def _on_or(self, node: exp.Or) -> Scalar:
        return Scalar(any_of([self._as(part, _B) for part in node.flatten()]), _B)

    def _compare(self, operator: str, left: Scalar, right: Scalar) -> Scalar:
        if operator in ("=", "<>") and right.tree.is_string and not right.tree.name:
            # Empty text is read as NULL.
            negation = "NOT " * (operator == "<>")
            return Scalar(sql(f"{negation}NULLIF(:a, '') IS NULL", a=left.to(_T)), _B)
        a, b = _alike([left, right], ordered=operator not in ("=", "<>"))
        return Scalar(sql(f":a {operator} :b", a=a, b=b), _B)

    def _on_nullsafeeq(self, node: Tree) -> Scalar:
        a, b = _alike(self._operands(node))
        same = "CASE WHEN :a = :b OR (:a IS NULL AND :b IS NULL) THEN 1 ELSE 0 END = 1"
        return Scalar(sql(same, a=a, b=b), _B)

    def _on_nullsafeneq(self, node: Tree) -> Scalar:
        return Scalar(sql("NOT :a", a=self._on_nullsafeeq(node).tree), _B)

    def _on_is(self, node: Tree) -> Scalar:
        value = self.scalar(node.this)
        if isinstance(node.expression, exp.Null):
            tree = sql(":a IS NULL", a=value.to(_N) if value.sort is _B else value.tree)
        else:
            tree = self._on_nullsafeeq(node).tree
        return Scalar(sql("NOT :a", a=tree) if node.args.get("negate") else tree, _B)

    def _on_in(self, node: Tree) -> Scalar:
        self._only(node, "expressions")
        if not node.expressions:
            raise RuleError("IN needs a list of values.")
        value, *choices = _alike([self.scalar(each) for each in (node.this, *node.expressions)])
        return Scalar(exp.In(this=exp.Paren(this=value), expressions=choices), _B)

    def _on_between(self, node: Tree) -> Scalar:
        parts = [self.scalar(node.args[each]) for each in ("this", "low", "high")]
        a, low, high = _alike(parts, ordered=True)
        return Scalar(sql(":a BETWEEN :low AND :high", a=a, low=low, high=high), _B)

    def _on_like(self, node: Tree) -> Scalar:
        pattern = _text(node.expression, "LIKE's pattern")
        if "\\" in pattern:
            raise RuleError("Databases differ on a backslash in LIKE. Use LEFT, RIGHT or REPLACE.")
        test = "LOWER(:a) LIKE LOWER(:b)" if isinstance(node, exp.ILike) else ":a LIKE :b"
        negation = "NOT " * bool(node.args.get("negate"))
        return Scalar(sql(negation + test, a=self._as(node.this, _T), b=pattern), _B)

    _on_ilike = _on_like

    def _on_case(self, node: Tree) -> Scalar:
        ifs = node.args["ifs"]
        if node.this is None:
            tests = [self._as(each.this, _B) for each in ifs]
        else:
            value = self.scalar(node.this)
            tests = [self._compare("=", value, self.scalar(each.this)).tree for each in ifs]
        return self._choice(tests, [*(each.args["true"] for each in ifs), node.args.get("default")])

    def _on_if(self, node: Tree) -> Scalar:
        return self._choice([self._as(node.this, _B)], [node.args["true"], node.args.get("false")])

    def _choice(self, tests: list[Tree], results: list[Tree | None]) -> Scalar:
        sort, (*values, other) = _common([self.scalar(each or exp.Null()) for each in results])
        return Scalar(case(zip(tests, values, strict=True), other), sort)

    def _on_coalesce(self, node: Tree) -> Scalar:
        parts = [self.scalar(each) for each in (node.this, *node.expressions)]
        sort, values = _common(parts)
        declared = {part.declared for part in parts if part.declared is not None}
        kept = declared.pop() if sort is _T and len(declared) == 1 else None
        return Scalar(first(*values), sort, kept)

    def _on_nullif(self, node: Tree) -> Scalar:
        value, other = self._operands(node)
        sort, (kept,) = _common([value])
        same = self._compare("=", value, other).tree
        return Scalar(case([(same, None)], kept), sort, value.declared)

    def _on_greatest(self, node: Tree) -> Scalar:
        parts = [self.scalar(each) for each in (node.this, *node.expressions)]
        sort = _compared_as(parts, ordered=True)
        values = [part.to(sort) for part in parts]
        # Databases differ on NULL here, so each argument falls back on the others.
        head, *rest = (first(value, *values) for value in values)
        return Scalar(type(node)(this=head, expressions=rest, ignore_nulls=False), sort)

    _on_least = _on_greatest

    def _on_add(self, node: Tree) -> Scalar:
        sign = "+" if isinstance(node, exp.Add) else "-"
        left = self.scalar(node.this)
        if isinstance(node.expression, exp.Interval):
            amount = sql(f"0 {sign} :n", n=self._as(node.expression.this, _N))
            return _shifted(left.to(_D), amount, node.expression.text("unit"))
        right = self.scalar(node.expression)
        if right.meaning is _D and sign == "-":
            return Scalar(sql("ETL_DAYS(:b, :a)", a=left.to(_D), b=right.to(_D)), _N)
        if right.meaning is _D:
            left, right = right, left
        if left.meaning is _D:
            return _shifted(left.to(_D), sql(f"0 {sign} :n", n=right.to(_N)), "DAY")
        return Scalar(sql(f"ETL_FLOAT(:a) {sign} :b", a=left.to(_N), b=right.to(_N)), _N)

    _on_sub = _on_add

    def _on_datediff(self, node: Tree) -> Scalar:
        end, start = (each.to(_D) for each in self._operands(node))
        years = "(EXTRACT(YEAR FROM :b) - EXTRACT(YEAR FROM :a))"
        templates = {
            "DAY": "ETL_DAYS(:a, :b)",
            "YEAR": years,
            "MONTH": f"{years} * 12 + EXTRACT(MONTH FROM :b) - EXTRACT(MONTH FROM :a)",
        }
        if not (template := templates.get(node.text("unit").upper().removesuffix("S"))):
            raise RuleError("Write DATE_DIFF('day', start, end), with day, month or year.")
        return Scalar(sql(template, a=start, b=end), _N)

    def _on_extract(self, node: Tree) -> Scalar:
        if (unit := node.name.upper()) not in ("YEAR", "MONTH", "DAY"):
            raise RuleError("EXTRACT takes YEAR, MONTH or DAY.")
        return Scalar(sql(f"EXTRACT({unit} FROM :a)", a=self._as(node.expression, _D)), _N)

    def _on_datefromparts(self, node: Tree) -> Scalar:
        y, m, d = (
            Scalar(self._as(node.args.get(part), _N), _N).to(_T)
            for part in ("year", "month", "day")
        )
        return Scalar(sql("ETL_READ_TIMESTAMP(:y || '-' || :m || '-' || :d)", y=y, m=m, d=d), _D)

    def _on_strtotime(self, node: Tree) -> Scalar:
        return self._date(node.this, node.args.get("format"))

    _on_strtodate = _on_strtotime

    def _on_anonymous(self, node: Tree) -> Scalar:
        if node.name.upper() in ("TO_DATE", "TO_TIMESTAMP") and len(node.expressions) == 2:
            return self._date(*node.expressions)
        return self._refuse(node)

    def _date(self, value: Tree, form: Tree | None) -> Scalar:
        return Scalar(date_in_format(self._as(value, _T), _text(form, "A date's format")), _D)

    def _on_cast(self, node: exp.Cast) -> Scalar:
        self._only(node, "to")
        value, spelled = self.scalar(node.this), node.to.this.name
        datatype = classify(spelled)
        if datatype is Datatype.INTEGER:
            return Scalar(_rounded(value.to(_N), 0), _N)
        if spelled == "DATE":
            return Scalar(sql("ETL_TIMESTAMP(ETL_DATE(:a))", a=value.to(_D)), _D)
        sorts = {Datatype.TEXT: _T, Datatype.NUMBER: _N, Datatype.DATE: _D, Datatype.FLAG: _B}
        if datatype not in sorts or spelled in ("TIME", "TIMETZ"):
            raise RuleError("CAST takes TEXT, INTEGER, DOUBLE, DATE, TIMESTAMP or BOOLEAN.")
        return Scalar(value.to(sorts[datatype]), sorts[datatype])

    _on_trycast = _on_cast

    def _on_round(self, node: Tree) -> Scalar:
        self._only(node, "decimals")
        places = _whole(node.args.get("decimals") or literal(0), "ROUND's places", 0, 9)
        return Scalar(_rounded(self._as(node.this, _N), places), _N)

    def _on_pow(self, node: Tree) -> Scalar:
        power = _whole(node.expression, "POWER's exponent", 0, 9)
        return Scalar(sql("POWER(ETL_FLOAT(:a), :n)", a=self._as(node.this, _N), n=power), _N)

    def _on_concat(self, node: Tree) -> Scalar:
        texts = [first(self._as(each, _T), literal("")) for each in node.expressions]
        return Scalar(concatenated(texts), _T)

    def _on_concatws(self, node: Tree) -> Scalar:
        between = _text(node.expressions[0], "CONCAT_WS's separator")
        parts = (
            sql("COALESCE(:s || :a, '')", s=between, a=self._as(each, _T))
            for each in node.expressions[1:]
        )
        whole = concatenated(parts)
        return Scalar(sql("SUBSTRING(:a, :n, 1000000)", a=whole, n=len(between) + 1), _T)

    def _on_substring(self, node: Tree) -> Scalar:
        start = _whole(node.args.get("start"), "SUBSTRING's start", 1)
        length = _whole(node.args.get("length") or literal(10**6), "SUBSTRING's length", 0)
        return Scalar(
            sql("SUBSTRING(:a, :s, :n)", a=self._as(node.this, _T), s=start, n=length), _T
        )

    def _on_left(self, node: Tree) -> Scalar:
        length = _whole(node.expression, "The length", 0)
        template = "SUBSTRING(:a, 1, :n)" if isinstance(node, exp.Left) else "ETL_RIGHT(:a, :n)"
        return Scalar(sql(template, a=self._as(node.this, _T), n=length), _T)

    _on_right = _on_left

    def _on_pad(self, node: Tree) -> Scalar:
        length = _whole(node.expression, "LPAD's length", 1, 100)
        fill = _text(node.args.get("fill_pattern"), "LPAD's filler")
        if not node.args.get("is_left") or len(fill) != 1:
            raise RuleError("Write LPAD(column, 11, '0'), with one character to fill with.")
        padded = "ETL_RIGHT(:fill || SUBSTRING(:a, 1, :n), :n)"
        return Scalar(sql(padded, a=self._as(node.this, _T), n=length, fill=fill * length), _T)

    def _on_replace(self, node: Tree) -> Scalar:
        a, old, new = (
            self._as(node.args.get(n), _T) for n in ("this", "expression", "replacement")
        )
        return Scalar(sql("REPLACE(:a, :old, :new)", a=a, old=old, new=new), _T)

    def _on_splitpart(self, node: Tree) -> Scalar:
        between = _text(node.args.get("delimiter"), "SPLIT_PART's separator")
        number = _whole(node.args.get("part_index"), "SPLIT_PART's position", 1, 100)
        if len(between) != 1:
            raise RuleError("SPLIT_PART's separator must be one character.")
        template = "NULLIF(ETL_SPLIT(:a, :s, :n), '')"
        return Scalar(sql(template, a=self._as(node.this, _T), s=between, n=number), _T)


def _compared_as(parts: Sequence[Scalar], *, ordered: bool) -> Sort:
    """Choose the type to compare `parts` as: text, unless a number or a date is involved."""
    sorts, meanings = {part.sort for part in parts}, {part.meaning for part in parts}
    written = [part.tree.name for part in parts if part.tree.is_string]
    if _D in sorts or (_D in meanings and _N not in sorts and all(map(_moment, written))):
        return _D
    if sorts & {_N, _B} or (_N in meanings and (ordered or not written)):
        return _N
    return _T


def _alike(parts: Sequence[Scalar], *, ordered: bool = False) -> list[Tree]:
    sort = _compared_as(parts, ordered=ordered)
    if sort is _N and any(map(_reads_as_truth, parts)):
        return [_number_or_truth(part) for part in parts]
    return [part.to(sort) for part in parts]


def _reads_as_truth(part: Scalar) -> bool:
    return part.sort is _B or (part.tree.is_int and part.tree.name in ("0", "1"))


def _number_or_truth(part: Scalar) -> Tree:
    """Convert to a number, reading yes and no as 1 and 0, so that `voided = 0` matches `false`."""
    return Scalar(part.tree, part.sort, Datatype.FLAG).to(_N)


def _common(parts: Sequence[Scalar]) -> tuple[Sort, list[Tree]]:
    """Return the common type of a CASE's or COALESCE's results, and each converted to it."""
    sorts = {part.sort for part in parts} - {Sort.NULL}
    if _D in sorts:
        return _D, [part.to(_D) for part in parts]
    worded = any(part.tree.is_string or part.declared is Datatype.TEXT for part in parts)
    if sorts & {_N, _B} and not worded:
        return _N, _alike(parts)
    return _T, [part.to(_T) for part in parts]


def _shifted(moment: Tree, amount: Tree, unit: str) -> Scalar:
    unit = unit.upper().removesuffix("S")
    if unit not in _SECONDS | _MONTHS:
        raise RuleError("Write an interval as INTERVAL 3 DAY, or INTERVAL (column) DAY.")
    add, most = ("ETL_ADD_MONTHS", 6000) if unit in _MONTHS else ("ETL_ADD_SECONDS", 16 * 10**9)
    count = sql("ETL_FLOAT(:n) * :size", n=amount, size=(_SECONDS | _MONTHS)[unit])
    template = f"{add}(:a, CASE WHEN ABS(:n) < {most} THEN FLOOR(:n + 0.5) END)"
    return Scalar(sql(template, a=moment, n=count), _D)


def _rounded(number: Tree, places: int) -> Tree:
    """Round half away from zero. Databases' own ROUND functions differ on floats."""
    template = "ETL_WHOLE(ETL_FLOAT(:a) * :scale + SIGN(:a) * 0.5) / :scale"
    tree: Tree = sql(template, a=number, scale=10**places)
    return tree


def _moment(text: str) -> datetime | None:
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    return None


def _typed_literal(text: str, sort: Sort) -> Tree:
    if sort is _D and (moment := _moment(text)):
        return exp.Anonymous(this="ETL_READ_TIMESTAMP", expressions=[literal(f"{moment:%F %T}")])
    if sort is _N and re.fullmatch(r"-?[0-9]{1,18}", text):
        return literal(int(text))
    if sort is _N and re.fullmatch(r"-?[0-9]{0,18}\.?[0-9]{1,18}([eE][-+]?[0-9])?", text):
        return cast(exp.Literal.number(text), "float")
    example = "'2030-12-31'" if sort is _D else "2.5"
    raise RuleError(f"{text[:40]!r} is not {sort.value} such as {example}.")


def _text(node: Tree | None, what: str) -> str:
    if node is None or not node.is_string:
        raise RuleError(f"{what} must be text in single quotes.")
    return node.name


def _whole(node: Tree | None, what: str, least: int, most: int = 10**6) -> int:
    if not (isinstance(node, exp.Literal) and node.is_int and least <= int(node.name) <= most):
        raise RuleError(f"{what} must be a whole number from {least} to {most:,}.")
    return int(node.name)


def _weight(tree: Tree) -> int:
    """Estimate the size of a tree's SQL, given that our functions repeat their operands."""
    repeats = {"ETL_READ_TIMESTAMP": 12, "ETL_READ_NUMBER": 2, "ETL_NUMBER_TEXT": 5, "ETL_WHOLE": 2}
    times = repeats.get(tree.name, 1) if isinstance(tree, exp.Anonymous) else 1
    return 1 + times * sum(map(_weight, tree.iter_expressions()))
