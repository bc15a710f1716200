"""Small sources written in place, and each way of running their mapping."""

import csv
import io
import os
import re
import shutil
import subprocess
import zipfile
from contextlib import closing
from pathlib import Path

import duckdb
import psycopg
import pytest
import yaml

from omopmap.etl.branches import is_vocabulary
from omopmap.etl.planning import plan
from omopmap.etl.relations import quoted
from omopmap.exports.formats import export
from omopmap.exports.specification import Specification
from omopmap.schema.dictionary import Column, Dictionary, Table
from omopmap.schema.mapping import Kind, sql_text
from omopmap.schema.names import key
from omopmap.schema.values import ValueRow
from omopmap.service.building import build_cdm
from omopmap.service.export_files import Exportable
from tests.conftest import ROOT
from tests.exports.mappings import CDM, pair

# Invented: id, domain, vocabulary, class, standard, code.
CONCEPTS = """
0,Metadata,None,Undefined,,none
8507,Gender,Gender,Gender,S,M
8532,Gender,Gender,Gender,S,F
9201,Visit,Visit,Visit,S,IP
32817,Type Concept,Type Concept,Type Concept,S,ehr
32810,Type Concept,Type Concept,Type Concept,S,claim
4171756,Meas Value Operator,SNOMED,Qualifier Value,S,lt
101,Condition,SNOMED,Finding,S,1001
102,Condition,SNOMED,Finding,S,1002
103,Observation,SNOMED,Finding,S,1003
104,Condition,SNOMED,Finding,,1004
105,Spec Anatomic Site,SNOMED,Body,S,1005
201,Condition,ICD10CM,Code,,E11.9
202,Condition,ICD10CM,Code,,E11.2
203,Observation,ICD10CM,Code,,Z80.0
204,Condition,ICD10CM,Code,,V10
205,Condition,ICD10CM,Code,,R99
211,Condition,ICD9CM,Code,,V10
212,Condition,ICD9CM,Code,,250.0
301,Drug,RxNorm,Ingredient,S,1
302,Drug,RxNorm,Clinical Drug,S,2
303,Drug,RxNorm,Clinical Drug,S,3
401,Measurement,LOINC,Test,S,1-1
402,Measurement,LOINC,Test,S,2-2
501,Unit,UCUM,Unit,S,kg
"""
RELATIONSHIPS = """
201,101,Maps to,
201,102,Maps to,D
202,101,Maps to,
202,102,Maps to,
203,103,Maps to,
203,102,Maps to value,
204,302,Maps to,
205,104,Maps to,
211,102,Maps to,
212,101,Maps to,
"""
VOCABULARY = {
    "concept": (
        "concept_id,domain_id,vocabulary_id,concept_class_id,standard_concept,concept_code,"
        "concept_name,invalid_reason" + re.sub(r"(?<=.)\n", ',a "name,\n', CONCEPTS)
    ),
    "concept_relationship": "concept_id_1,concept_id_2,relationship_id,invalid_reason"
    + RELATIONSHIPS,
    "concept_ancestor": "ancestor_concept_id,descendant_concept_id,min_levels_of_separation,"
    "max_levels_of_separation\n301,302,1,1\n301,303,1,1\n",
}


def write_csv(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list({name: None for row in rows for name in row}))
        writer.writeheader()
        writer.writerows(rows)
    return path


def table(name, columns):
    """From `id* born:date visit>visits.id`: a key, a type and a foreign key."""
    parts = (re.fullmatch(r"(\w+)(\*?):?([^>]*)>?(.*)", c).groups() for c in columns.split())
    return Table(name, tuple(Column(name, n, t, "", bool(k), r) for n, k, t, r in parts))


def arrows(source, target, **fields):
    """Each field takes a column, or a column and its details."""
    own = ((name, c if isinstance(c, tuple) else (c, {})) for name, c in fields.items())
    return [pair(f"{source}.{c}", f"{target}.{name}", **details) for name, (c, details) in own]


def rule(source, target, **details):
    return [pair(f"{source}.", f"{target}.", kind=Kind.TABLE, **details)]


def constant(target, value, source="", **details):
    return [pair(f"{source}.", target, expression=str(value), **details)]


PEOPLE = table("people", "id* sex born:date")
PERSON = arrows("people", "person", person_id="id", birth_datetime="born", gender_concept_id="sex")
PERSON += arrows("people", "person", person_source_value="id")
TWO_PEOPLE = "a,F,1980-02-29\nb,M,1990-01-01"


class Case:
    """A dictionary, its mapping and its rows, which are CSV text with no header."""

    def __init__(self, tables, pairs, values=None, **rows):
        dictionary = Dictionary(tuple(tables))
        if isinstance(values, dict):
            values = [
                ValueRow(*column, code, concept)
                for column, codes in values.items()
                for code, concepts in codes.items()
                for concept in concepts
            ]
        self.spec = Specification("case", dictionary, CDM, pairs, values=values or ())
        self.rows = {}
        for own in tables:
            self.set_rows(own.name, [c.name for c in own.columns], rows.get(own.name, ""))

    def set_rows(self, name, header, rows):
        if isinstance(rows, str):
            rows = list(csv.reader(line.lstrip() for line in rows.strip().splitlines()))
        self.rows[name] = [header, *rows]

    @property
    def plan(self):
        return plan(self.spec.dictionary, self.spec.cdm, self.spec.pairs, self.spec.value_maps)

    def write(self, folder):
        for name in ("rows", "vocabulary"):
            (folder / name).mkdir(exist_ok=True, parents=True)
        for name, rows in self.rows.items():
            with (folder / "rows" / f"{name}.csv").open("w", newline="", encoding="utf-8") as file:
                csv.writer(file).writerows(rows)
        for name, text in VOCABULARY.items():
            (folder / "vocabulary" / f"{name.upper()}.csv").write_text(text.replace(",", "\t"))
        return folder

    def build(self, folder, out=None, data=None, **options):
        out, mapping = out or folder / "cdm.duckdb", Exportable(self.spec, "the case")
        data = data or self.write(folder) / "rows"
        return Built(
            out, build_cdm(mapping, data, out, vocabulary=folder / "vocabulary", **options)
        )

    def load(self, out):
        """Put the rows, as text, and the vocabulary in a database."""
        mark = "?" if isinstance(out, Path) else "%s"
        with connect(out) as connection:
            for name, (header, *rows) in self.rows.items():
                connection.execute(f"DROP TABLE IF EXISTS {quoted(name)}")
                columns = ", ".join(f"{quoted(each)} TEXT" for each in header)
                connection.execute(f"CREATE TABLE {quoted(name)} ({columns})")
                own = quoted(name) if mark == "?" else quoted(name).replace("%", "%%")
                for row in rows:
                    connection.execute(
                        f"INSERT INTO {own} VALUES ({', '.join([mark] * len(row))})", row
                    )
            connection.execute("CREATE SCHEMA IF NOT EXISTS cdm")
            for own in (t for t in CDM.tables if is_vocabulary(t.name)):
                columns = ", ".join(f"{f.name} {f.type}" for f in own.fields)
                connection.execute(f"DROP TABLE IF EXISTS cdm.{own.name}")
                connection.execute(f"CREATE TABLE cdm.{own.name} ({columns})")
            for name, text in VOCABULARY.items():
                header, *rows = text.strip().splitlines()
                values = ", ".join(str(tuple(row.split(","))) for row in rows)
                connection.execute(f"INSERT INTO cdm.{name} ({header}) VALUES {values}")

    def run_script(self, out):
        self.load(out)
        script = export("sql", self.spec, dialect="duckdb" if isinstance(out, Path) else "postgres")
        with connect(out) as connection:
            connection.execute(script.decode())
        return Built(out)

    def run_dbt(self, folder):
        """Real dbt, which `make setup` puts in an environment of its own."""
        dbt = shutil.which("dbt", path=f"{ROOT}/.venv/dbt/bin:{os.environ['PATH']}")
        if not dbt:
            pytest.skip("needs dbt-duckdb: run `make setup`")
        self.load(out := folder / "warehouse.duckdb")
        project = folder / "project"
        zipfile.ZipFile(io.BytesIO(export("dbt", self.spec, dialect="duckdb"))).extractall(project)
        target = {"type": "duckdb", "path": str(out)}
        profile = {"omop": {"target": "here", "outputs": {"here": target}}}
        (project / "profiles.yml").write_text(yaml.safe_dump(profile))
        command = [dbt, "build", "--vars", "{vocabulary_schema: cdm}"]
        clean = {name: text for name, text in os.environ.items() if name != "PYTHONPATH"}
        done = subprocess.run(command, cwd=project, env=clean, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout[-4000:]
        return Built(out, done.stdout, "main_cdm")


def connect(out):
    if isinstance(out, Path):
        return duckdb.connect(out)
    return psycopg.connect(out.replace("+psycopg", ""), autocommit=True)


class Built:
    """A CDM, with what its maker reported."""

    def __init__(self, out, result=None, schema="cdm"):
        self.out, self.result = out, result
        self._schema = f"{out.stem}.{schema}" if isinstance(out, Path) else schema

    def __call__(self, *queries):
        """A query's rows, with dates as text. Several queries give a list of such."""
        with closing(connect(self.out)) as connection:
            connection.execute(f"SET search_path = '{self._schema}'")
            found = [connection.execute(query).fetchall() for query in queries]
        plain = [[tuple(str(v) if hasattr(v, "year") else v for v in r) for r in f] for f in found]
        return plain if queries[1:] else plain[0]

    def tables(self):
        """Every row that was made."""
        names = [table.name for table in CDM.tables if not is_vocabulary(table.name)]
        rows = self(*(f"SELECT * FROM {name} ORDER BY 1" for name in names))
        return {name: own for name, own in zip(names, rows, strict=True) if own}

    def count(self, source, target, group=""):
        [found] = (
            c for c in self.result.rows if (c.source, c.target, c.group) == (source, target, group)
        )
        return found

    def lost(self, kind):
        return {(c.target, c.field): c.rows for c in getattr(self.result, kind)}


def hostile(texts):
    """Each text as a column's name, a group, a code, a constant and a part of a filter."""
    names = ["who", "day", *(f"{text} {n}" for n, text in enumerate(texts))]
    source = Table("odd; --'", tuple(Column("odd; --'", name) for name in names))
    pairs = arrows(source.name, "observation", person_id="who", observation_date="day")
    for name, text in zip(names[2:], texts, strict=True):
        own = {"group": name, "filter": f"{quoted(name)} = {sql_text(text)}"}
        pairs += arrows(source.name, "observation", observation_concept_id=(name, own))
        pairs += constant("observation.value_as_string", sql_text(text), group=name)
    values = {key(source.name, n): {t: (103,)} for n, t in zip(names[2:], texts, strict=True)}
    rows = {"people": TWO_PEOPLE, source.name: [["a", "2020-01-01", *texts]]}
    return Case([PEOPLE, source], PERSON + pairs, values, **rows)
