from contextlib import suppress

import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from omopmap.etl.dialects import render
from omopmap.etl.expressions import RuleError, check_expression, check_join
from omopmap.etl.translation import Sort, translate
from omopmap.etl.trees import column, select, sql
from omopmap.schema.dictionary import Dictionary
from tests.building.harness import connect, table

ROW = table("t", "id n:int day:date flag:boolean code none dmy")
VALUES = {"id": "007", "n": "7", "day": "2020-01-31", "flag": "false", "code": "E11.9"}
VALUES |= {"none": None, "dmy": "1/2/2020"}
DICTIONARY = Dictionary((ROW, table("u", "id other"), table("v", "id other")))
ANSWERS = {
    "id = '7'": "0",
    "id = 7 AND n > '6' AND n IN (1, 7) AND n BETWEEN 7 AND 8": "1",
    "flag = 0 AND NOT flag AND flag IS FALSE AND flag = false": "1",
    "code NOT LIKE 'e%' AND code ILIKE 'e%' AND code NOT IN ('x') AND code IS NOT NULL": "1",
    "none = '' AND code <> '' AND none IS DISTINCT FROM 'x'": "1",
    "NOT (n = 7 OR n = 8)": "0",
    "code > 1": None,
    "n / 2 - (1 - 2) * -3": "0.5",
    "n / 0": None,
    "-n % 4": "-3",
    "ROUND(n / 2) + CAST('2.5' AS INTEGER) + POWER(n, 2) + ABS(-1) + FLOOR(1.5)": "58",
    "COALESCE(none, 0) + GREATEST(none, n, 3) + LENGTH(code)": "12",
    "CASE id WHEN '007' THEN 8507 END": "8507",
    "IF(n > 9, 'many', n)": "7",
    "NULLIF(n, 7)": None,
    "CONCAT(none, id, '-', n + 1) || LOWER(LEFT(code, 1))": "007-8e",
    "CONCAT_WS('/', none, id, SPLIT_PART(code, '.', 2))": "007/9",
    "LPAD(n, 3, '0') || RIGHT(code, 2)": "007.9",
    "REPLACE(SUBSTRING(code, 2), '.', '')": "119",
    "day + 1": "2020-02-01",
    "day + INTERVAL 1 MONTH": "2020-02-29",
    "day - INTERVAL (n) HOUR": "2020-01-30 17:00:00",
    "day - DATE '2020-01-01' + DATE_DIFF('day', '2020-01-29', day)": "32",
    "day >= '2020-01-31' AND YEAR(day) = 2020 AND EXTRACT(MONTH FROM day) = 1": "1",
    "MAKE_DATE(YEAR(day) - n, 7, 1)": "2013-07-01",
    "STRPTIME(dmy, '%d/%m/%Y')": "2020-02-01",
    "TO_DATE(dmy, 'MM/DD/YYYY')": "2020-01-02",
    "STRPTIME('03-Feb-2020 7:05', '%d-%b-%Y %H:%M')": "2020-02-03 07:05:00",
    "n /* ; */ -- '": "7",
}
DATES = {
    "2020-02-29": "2020-02-29 00:00:00",
    "2020/2/9 7:05": "2020-02-09 07:05:00",
    "20200229": "2020-02-29 00:00:00",
    "2020-02-29T23:30:01.999-05:00": "2020-02-29 23:30:01",
    **dict.fromkeys(
        ["2021-02-29", "1900-02-29", "2020-04-31", "0000-00-00", "01/02/03", "1/2/2020"]
    ),
    **dict.fromkeys(["infinity", "now", "2020", "2020-01-01 7:05 PM", "2020-01-01 25:00:00"]),
}
NUMBERS = {
    "-.5": -0.5,
    "1e3": 1000,
    "+7.": 7,
    **dict.fromkeys(["NaN", "inf", "1e999", "1_0", "1,5"]),
}


@pytest.fixture(params=["duckdb", pytest.param("postgres", marks=pytest.mark.services)])
def evaluate(request):
    """A tree's value over a row of text."""
    here = request.param == "duckdb"
    with (
        duckdb.connect() if here else connect(request.getfixturevalue("postgres_url")) as connection
    ):

        def run(tree, **row):
            texts = select({name: sql("ETL_TEXT(:a)", a=value) for name, value in row.items()})
            query = render(select({"x": tree}, texts.subquery("t")), request.param, None)
            return connection.execute(query).fetchall()[0][0]

        yield run


def translated(text):
    columns = {own.name: own for own in ROW.columns}
    return translate(text, lambda _, name: (column(name, "t"), columns[name])).to(Sort.TEXT)


def test_expressions_have_the_same_known_answers_in_each_database(evaluate):
    assert {text: evaluate(translated(text), **VALUES) for text in ANSWERS} == ANSWERS


def test_only_text_with_one_reading_is_a_date_or_a_number(evaluate):
    date, number = sql("ETL_DATE_TEXT(ETL_READ_TIMESTAMP(x))"), sql("ETL_READ_NUMBER(x)")
    assert {text: evaluate(date, x=text) for text in DATES} == DATES
    assert {text: evaluate(number, x=text) for text in NUMBERS} == NUMBERS


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("(SELECT max(id) FROM u)", "no query"),
        ("id IN (SELECT id FROM u)", "no query"),
        ("id IN u", "no query"),
        ("DROP TABLE t", "no query"),
        ("1; DROP TABLE t", "one expression"),
        ("t.*", "no query"),
        ("$1", "no query"),
        ("max(n) OVER ()", "no query"),
        ("read_text('notes.txt')", "READ_TEXT is not allowed"),
        ("getenv('HOME')", "GETENV is not allowed"),
        ("ETL_TEXT(n)", "not allowed"),
        ("sum(n)", "SUM is not allowed"),
        ("TRIM(code, 'E')", "not allowed in this form"),
        ("cod = 'x'", "Did you mean code?"),
        ("u.other", "u is not joined"),
        ("code = 'x", "not closed"),
        ("only the living", "not SQL"),
        ("n > 'many'", "not a number"),
        ("STRPTIME(dmy, '%d/%m/%y')", "four digits"),
        ("(" * 500 + "1" + ")" * 500, "too deeply|not SQL"),
        ("n" + " || n" * 100, "too deeply"),
        ("ROUND(" * 20 + "n" + ")" * 20, "too intricate"),
        ("n" + " = 7" * 12, "too intricate"),  # Found by fuzzing: it took seconds.
        ("1 + " * 3000 + "1", "longer than"),
    ],
)
def test_anything_but_one_scalar_expression_over_known_columns_is_refused(text, said):
    with pytest.raises(RuleError, match=said):
        check_expression(text, DICTIONARY, "t")


def test_a_case_of_nearly_the_greatest_length_is_allowed():
    branches = "".join(f" WHEN n={number} THEN 1" for number in range(540))
    check_expression(f"CASE{branches} END", DICTIONARY, "t")


def test_a_bare_name_is_the_own_tables_or_that_of_the_one_joined_table_with_it():
    check_expression("id = other", DICTIONARY, "T", ["u"])
    with pytest.raises(RuleError, match="Several tables have other"):
        check_expression("other", DICTIONARY, "t", ["u", "v"])


words = (
    "n day code flag NULL 1 'a' ( ) , + - * = || NOT IN IS AND CASE WHEN THEN END AS DATE INTERVAL"
)
calls = [
    f"{name}("
    for name in [
        "CAST",
        "COALESCE",
        "CONCAT_WS",
        "LEFT",
        "LPAD",
        "ROUND",
        "IF",
        "YEAR",
        "DATE",
        "STRPTIME",
    ]
]


@settings(max_examples=400)
@given(
    st.lists(st.sampled_from([*words.split(), *calls]), min_size=1, max_size=5), st.integers(0, 2)
)
def test_any_text_is_refused_with_a_message_or_runs(parts, closing):
    text = " ".join(parts) + ")" * closing
    with suppress(RuleError):
        check_expression(text, DICTIONARY, "t")
        row = select({name: sql("ETL_TEXT(:a)", a=value) for name, value in VALUES.items()})
        query = select({"x": translated(text)}, row.subquery("t"))
        assert len(duckdb.sql(render(query, "duckdb", None)).fetchall()) == 1


def test_a_join_names_its_tables_in_an_order_that_works():
    assert check_join("v.other = u.other\nU.id = id AND u.other = 'x'", DICTIONARY, "t") == [
        "u",
        "v",
    ]
    assert check_join(" None ", DICTIONARY, "t") == []


@pytest.mark.parametrize(
    "text",
    ["u.id > t.id", "u.id = v.id", "t.id = t.n", "w.id = t.id", "u.id = t.id OR 1 = 1", "u.id = 1"],
)
def test_a_join_that_is_not_equalities_with_one_more_table_is_refused(text):
    with pytest.raises(RuleError):
        check_join(text, DICTIONARY, "t")
