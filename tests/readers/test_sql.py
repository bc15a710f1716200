"""DDL, and live databases."""

import subprocess
import traceback
from pathlib import Path

import pytest
from sqlalchemy import NullPool, create_engine, make_url

from omopmap.readers.dictionary import read_dictionary
from tests.postgres import new_database
from tests.readers.files import MARKER, descriptions, keys, notes, outline, refusal, write

SAMPLES = Path(__file__).parent / "samples"


@pytest.mark.parametrize(
    ("dialect", "types"),
    [
        ("sqlserver", "int|nvarchar(max)||int|decimal(10, 2)"),
        ("mysql", "int(11) unsigned|varchar(40)|enum|int|decimal(10,2)"),
        (
            "oracle",
            "NUMBER(*,0)|VARCHAR2(40 BYTE)|INTERVAL YEAR(3) TO MONTH|NUMBER|"
            "TIMESTAMP (6) WITH LOCAL TIME ZONE",
        ),
        ("snowflake", "NUMBER(38,0)|VARCHAR(16777216)|VARIANT|NUMBER(38,0)|TIMESTAMP_NTZ(9)"),
    ],
)
def test_each_dialect_gives_its_columns_keys_and_comments(dialect, types):
    path = SAMPLES / f"{dialect}.sql"
    reading = read_dictionary([path])
    columns = reading.dictionary.columns
    assert [c.name for c in columns] == ["Id", "Full Name", "Age", "Who", "Key"]
    assert [c.type for c in columns] == types.split("|")
    assert [c.description for c in columns] == ["The person's number", "", "", "", ""]
    assert descriptions(path) == {"People": "All people", "Stays": ""}
    assert keys(path) == (["People.Id"], {"Stays.Who": "People.Id"})
    assert MARKER not in str(reading)


def check_postgres_sample(source):
    reading = read_dictionary([source])
    tables = {t.name: [c.name for c in t.columns] for t in reading.dictionary.tables}
    assert tables == {
        "people": ["id", "Full Name", "moods", "key"],
        "labs": ["who", "taken"],
        "public.events" if "public.events" in tables else "events": ["kind", "bed"],
        "archive.events": ["gone"],
    }
    columns = {column.name: column for column in reading.dictionary.columns}
    assert columns["id"].description == "The person's number,\nfrom C:\\cards"
    assert columns["taken"].type.lower() == "timestamp with time zone"
    assert columns["who"].references.startswith("people")
    assert descriptions(source)["people"] == "All people"
    assert sorted(keys(source)[0]) == ["labs.taken", "labs.who", "people.id"]
    assert MARKER not in str(reading)


def test_postgres_partitions_and_inheriting_tables_fold_into_their_parents():
    check_postgres_sample(SAMPLES / "postgres.sql")


@pytest.fixture(scope="module")
def clinic(postgres_url):
    url = new_database(postgres_url)
    with create_engine(url, poolclass=NullPool).begin() as connection:
        connection.exec_driver_sql((SAMPLES / "postgres.sql").read_text())
    return make_url(url).set(drivername="postgresql")


@pytest.mark.services
@pytest.mark.parametrize("options", [[], ["--inserts"], ["--clean", "--quote-all-identifiers"]])
def test_real_pg_dump_output_is_read_without_its_rows(clinic, options, tmp_path):
    dump = subprocess.run(
        ["pg_dump", *options, str(clinic)], check=True, capture_output=True
    ).stdout
    assert MARKER.encode() in dump
    check_postgres_sample(write(tmp_path / "dump.sql", dump))


@pytest.mark.services
def test_a_live_catalogue_is_read_by_a_user_who_may_select_no_row(clinic):
    with create_engine(clinic, poolclass=NullPool).begin() as connection:
        connection.exec_driver_sql("CREATE ROLE reads_no_rows LOGIN")
    url = clinic.set(username="reads_no_rows", password=MARKER).render_as_string(False)
    check_postgres_sample(url)
    assert outline(f"{url}?schema=archive") == ["events.gone|DATE"]
    assert "Use archive, public." in str(refusal(f"{url}?schema=absent"))


@pytest.mark.services
def test_a_failed_connection_names_its_cause_and_not_the_password(clinic):
    url = clinic.set(password=MARKER)
    for wrong, cause in [(url.set(database="absent"), "no such"), (url.set(username="x"), "login")]:
        error = refusal(wrong.render_as_string(False))
        assert cause in str(error)
        assert MARKER not in "".join(traceback.format_exception(error))


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        (f"nosuchdb://user:{MARKER}@/clinic", "No driver"),
        (f"postgresql://user:pass@word:{MARKER}/clinic", "not understood"),
        (Path(f"postgresql://user:{MARKER}@/clinic"), "not understood"),
    ],
)
def test_a_faulty_url_is_refused_without_its_password(url, cause):
    error = refusal(url)
    assert cause in str(error)
    assert MARKER not in str(error)
    assert error.__context__ is None


def test_a_missing_sqlite_file_is_not_created(tmp_path):
    assert "no such database" in str(refusal(f"sqlite:///{tmp_path / 'absent.db'}"))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("also", ["", "CREATE TABLE wards (name text);"])
def test_comments_and_keys_may_be_in_a_second_file(tmp_path, also):
    tables = write(tmp_path / "tables.sql", "CREATE TABLE PEOPLE (ID int, BORN date);")
    comments = write(
        tmp_path / "comments.sql",
        f"""{also} COMMENT ON TABLE clinic.people IS 'All people';
        COMMENT ON COLUMN clinic.people.id IS 'Who '
            'it is';
        COMMENT ON COLUMN clinic.people.gone IS 'Dropped';
        ALTER TABLE clinic.people ADD PRIMARY KEY (id);""",
    )
    assert outline(comments, tables)[-2:] == ["PEOPLE.ID|int|Who it is", "PEOPLE.BORN|date"]
    assert descriptions(comments, tables)["PEOPLE"] == "All people"
    assert keys(comments, tables)[0] == ["PEOPLE.ID"]
    assert "matched nothing that is defined: people.gone" in notes(comments, tables)


def test_later_statements_change_the_tables(tmp_path):
    path = write(
        tmp_path / "migrations.sql",
        """CREATE TABLE a (
            x int, -- The first, it's said
            -- old int,
            y int,
            comment text /* Free text */
        );
        CREATE TABLE copied (LIKE a INCLUDING ALL);
        CREATE TABLE derived AS SELECT 1;
        CREATE TEMP TABLE scratch (a int);
        ALTER TABLE a ADD COLUMN z date, DROP COLUMN y;
        ALTER TABLE a RENAME COLUMN x TO w;
        ALTER TABLE a RENAME TO b;
        DROP TABLE IF EXISTS copied CASCADE;""",
    )
    assert outline(path) == ["b.w|int|The first, it's said", "b.comment|text|Free text", "b.z|date"]
    assert "passed over table derived" in notes(path)


@pytest.mark.parametrize(
    ("sql", "row", "problem"),
    [
        ("SELECT 1;\nCREATE TABLE a (x int,\ny text;", 2, "not closed"),
        (f"CREATE TABLE a (x text);\nINSERT INTO a VALUES ('{MARKER}", 2, "not closed"),
        (f"INSERT INTO a VALUES ('{MARKER}');", None, "no CREATE TABLE"),
    ],
)
def test_broken_sql_is_refused_by_line_and_is_not_quoted(tmp_path, sql, row, problem):
    (fault,) = refusal(write(tmp_path / "a.sql", sql)).faults
    assert (fault.row, problem in fault.problem, MARKER in str(fault)) == (row, True, False)


def test_a_blank_name_is_refused(tmp_path):
    (fault,) = refusal(write(tmp_path / "a.sql", 'CREATE TABLE " " (x int);')).faults
    assert "blank name" in fault.problem


@pytest.mark.parametrize("ending", [";", ") ENGINE=InnoDB;", "\nGO\n"])
@pytest.mark.parametrize(
    "schema",
    [
        *("@raw", "@db.@raw", "{RAW}", "${raw}", "{{ var('raw') }}", "{{raw}}_2", "$(Raw)", "$raw"),
        *(":raw", ':"raw"', "&raw.", "&&raw", "<raw schema>", "%RAW%", "%(raw)s", "[$(Db)].dbo"),
    ],
)
def test_a_placeholder_may_stand_for_the_schema(tmp_path, schema, ending):
    script = f"""CREATE TABLE {schema}.guests (
  id int, -- Mail to @desk.org
  ward int REFERENCES {schema}.wards (no), tags ARRAY<STRING>){ending.lstrip(")")}
ALTER TABLE {schema}.guests ADD PRIMARY KEY (id);
COMMENT ON COLUMN {schema}.guests.ward IS 'See {{x}}.y';"""
    path = write(tmp_path / "a.sql", script)
    assert outline(path) == [
        "guests.id|int|Mail to @desk.org",
        "guests.ward|int|See {x}.y",
        "guests.tags|ARRAY<STRING>",
    ]
    assert keys(path) == (["guests.id"], {"guests.ward": "wards.no"})


def test_placeholders_tell_schemas_apart_and_may_be_part_of_a_tables_name(tmp_path):
    names = "@a.t", "@b.t", "${prefix}_wards", "@a.@cohort", "labs_{year}"
    path = write(tmp_path / "a.sql", "".join(f"CREATE TABLE {name} (x int);" for name in names))
    assert outline(path) == [f"{t}.x|int" for t in ("a.t", "b.t", "wards", "cohort", "labs_year")]


@pytest.mark.parametrize(
    ("remark", "describes"),
    [
        *((it, False) for it in ("max=9", "Max length: 31", "len 4, NOT NULL", "nulls=3%", "---")),
        *((it, False) for it in ("varchar(20)", "12 chars", "min=0; max=1.5")),
        *((it, True) for it in ("Length", "Pain, max=10", "male=1, female=2", "0-10", "unit=mg")),
    ],
)
def test_a_remark_that_only_gives_sizes_is_no_description(tmp_path, remark, describes):
    path = write(tmp_path / "a.sql", f"CREATE TABLE t (\n  a int -- {remark}\n);")
    assert outline(path) == [f"t.a|int|{remark}" if describes else "t.a|int"]
