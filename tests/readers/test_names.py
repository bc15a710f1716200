"""Columns and tables that differ only in case, or in their database, never merge in silence."""

import contextlib
import sqlite3

import pytest
from sqlalchemy import NullPool, create_engine

from tests.postgres import new_database
from tests.readers.files import notes, outline, refusal, specification, write

COLUMNS, TABLES = ("pH", "PH"), ("Visit", "visit")


@pytest.mark.parametrize(
    ("name", "content", "both"),
    [
        ("a.sql", 'CREATE TABLE lab ("pH" float, "PH" int);', COLUMNS),
        ("a.sql", 'CREATE TABLE lab ("pH" float); ALTER TABLE lab ADD "PH" int;', COLUMNS),
        ("a.sql", 'CREATE TABLE t ("pH" int, x int); ALTER TABLE t RENAME x TO "PH";', COLUMNS),
        ("a.sql", 'CREATE TABLE "Visit" (a int); CREATE TABLE visit (b int);', TABLES),
        (
            "a.sql",
            "CREATE TABLE `Visit` (a int);DROP TABLE IF EXISTS `visit`;CREATE TABLE `visit`(b int)",
            TABLES,
        ),
        ("a.csv", "table,column\nlab,pH\nlab,PH", COLUMNS),
        ("a.csv", "table,column\nVisit,id\nvisit,id", TABLES),
        ("a.xlsx", {"A": "Table|Column\nlab|pH", "B": "Table|Column\nlab|PH"}, COLUMNS),
        ("a.xlsx", {"Field Overview": "Table|Field\nlab|pH\nlab|PH"}, COLUMNS),
        ("a.xlsx", {"Field Overview": "Table|Field\nVisit|a\nvisit|b"}, TABLES),
        ("a.yml", "models: [{name: lab, columns: [{name: pH}, {name: PH}]}]", COLUMNS),
        ("a.yml", "models: [{name: Visit, columns: [{name: a}]}, {name: visit}]", TABLES),
    ],
)
def test_names_that_differ_only_in_case_are_refused_and_both_named(tmp_path, name, content, both):
    message = str(refusal(write(tmp_path / name, content)))
    assert all(word in message for word in (*both, "only in case"))


def test_a_specification_with_names_that_differ_only_in_case_is_refused(tmp_path):
    arrows = [("lab.pH", "person.person_id", {})]
    path = specification(tmp_path / "a.json", {"lab": {"pH": {}, "PH": {}}}, arrows)
    assert "lab.pH and lab.PH differ only in case" in str(refusal(path))


@pytest.mark.services
def test_a_live_database_with_names_that_differ_only_in_case_is_refused(postgres_url):
    url = new_database(postgres_url)
    with create_engine(url, poolclass=NullPool).begin() as connection:
        connection.exec_driver_sql(
            'CREATE TABLE "Visit" ("pH" int, "PH" int); CREATE TABLE visit (b int)'
        )
    message = str(refusal(url))
    assert all(name in message for name in (*COLUMNS, *TABLES))


def test_sql_may_refer_to_a_name_in_any_case(tmp_path):
    sql = """CREATE TABLE Lab (Id int, PRIMARY KEY (ID)); ALTER TABLE LAB MODIFY id bigint;
        COMMENT ON COLUMN lab.ID IS 'Which'; CREATE TABLE Old (a int); DROP TABLE OLD;"""
    assert outline(write(tmp_path / "a.sql", sql)) == ["Lab.Id|bigint|Which"]


def test_a_table_typed_in_two_cases_is_one_and_that_is_said(tmp_path):
    path = write(tmp_path / "a.csv", "table,column\nVisit,a\nvisit,b")
    assert outline(path) == ["Visit.a", "Visit.b"]
    assert "read Visit and visit as one table" in notes(path)


@pytest.mark.parametrize(
    "part",
    [
        "USE `{0}`;\nDROP TABLE IF EXISTS `guests`;\nCREATE TABLE `guests` ({1} int);\n",
        "USE [{0}]\nGO\nCREATE TABLE [dbo].[guests] ({1} int)\nGO\n",
        "\\connect {0}\nCREATE TABLE public.guests ({1} int);\n",
        "SET search_path = {0}, pg_catalog;\nCREATE TABLE guests ({1} int);\n",
        "ALTER SESSION SET CURRENT_SCHEMA = {0};\nCREATE TABLE guests ({1} int);\n",
        "use database {0}; use schema raw; create or replace table guests ({1} int);\n",
        "CREATE TABLE {0}.dbo.guests ({1} int);\n",
    ],
)
def test_one_table_name_in_two_databases_is_two_tables(tmp_path, part):
    north, south = part.format("north", "a"), part.format("south", "b")
    both = write(tmp_path / "both.sql", north + south)
    assert outline(both) == ["north.guests.a|int", "south.guests.b|int"]
    files = write(tmp_path / "a.sql", north), write(tmp_path / "b.sql", south)
    assert outline(files[0]) == ["guests.a|int"]
    assert all(name in str(refusal(*files)) for name in ("north.", "south."))


def test_a_column_may_be_called_use(tmp_path):
    path = write(tmp_path / "a.sql", "CREATE TABLE t (\na int,\nuse text\n);")
    assert outline(path) == ["t.a|int", "t.use|text"]


@pytest.mark.parametrize("header", ["Database", "TABLE_CATALOG", "Database name"])
def test_a_spreadsheet_may_name_each_tables_database(tmp_path, header):
    path = write(tmp_path / "a.csv", f"{header},Table,Column\nnorth,guests,id\nsouth,guests,id")
    assert outline(path) == ["north.guests.id", "south.guests.id"]


def test_two_live_databases_with_one_table_name_are_refused(tmp_path):
    for name in ("north", "south"):
        with contextlib.closing(sqlite3.connect(tmp_path / f"{name}.db")) as connection:
            connection.execute(f"create table guests ({name}_id int)")
    message = str(refusal(*(f"sqlite:///{tmp_path}/{name}.db" for name in ("north", "south"))))
    assert "south.guests has the same name as north.guests" in message


def test_a_table_that_is_defined_twice_with_other_columns_is_noted(tmp_path):
    first, second = "CREATE TABLE t (a int);", "DROP TABLE t; CREATE TABLE t (b int);"
    assert "created again" in notes(write(tmp_path / "both.sql", first + second))
    files = write(tmp_path / "a.sql", first), write(tmp_path / "b.sql", second)
    assert "whose columns differ" in notes(*files)
