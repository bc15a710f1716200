"""The ETL as a zipped dbt project: a model for each step, and tests of the CDM."""

import io
import re
import zipfile
from collections.abc import Iterator, Mapping

import yaml
from sqlglot import exp

from omopmap.etl.branches import is_vocabulary
from omopmap.etl.dialects import render, spelled
from omopmap.etl.steps import CDM, KEYS, SOURCE, WORK, Names, SqlStep
from omopmap.etl.trees import cast, column, literal, nested, relation, select, sql, union
from omopmap.exports.specification import Specification
from omopmap.exports.sql.etl import comments, exported_etl, source_name, table_path
from omopmap.schema.cdm import CdmTable

_README = (
    "Run `dbt build` with a profile named omop. It reads the source tables from the schema in the",
    "variable source_schema, and the vocabulary from vocabulary_schema; both default to the",
    "target's. It builds in the target's _staging, _keys and _cdm schemas. Keep _keys, so that ids",
    "last from one build to the next.",
)
_OVERLAPS = (
    "SELECT a.person_id FROM cdm.observation_period AS a JOIN cdm.observation_period AS b "
    "ON b.person_id = a.person_id AND b.observation_period_id > a.observation_period_id "
    "WHERE a.observation_period_start_date <= b.observation_period_end_date "
    "AND b.observation_period_start_date <= a.observation_period_end_date"
)


def dbt_project(specification: Specification, dialect: str) -> bytes:
    """The project's files, as a zip."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, text in _Project(specification, dialect).files():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, text, zipfile.ZIP_DEFLATED)
    return file.getvalue()


class _Project:
    def __init__(self, specification: Specification, dialect: str) -> None:
        self._name, self._cdm, self._dialect = specification.name, specification.cdm, dialect
        self._signature = f"{specification.signature}."
        self._etl = exported_etl(specification, dialect)
        names = Names()
        tables = [table for table in self._cdm.tables if not is_vocabulary(table.name)]
        self._models = {(CDM, table.name): names.new("", table.name) for table in tables}
        for step in (step for step in self._etl.steps if step.schema != CDM):
            prefix = "keys" if step.schema == KEYS else ""
            self._models[step.schema, step.name] = names.new(prefix, step.name, 60)
        built = {step.name for step in self._etl.steps if step.schema == CDM}
        self._built = [table for table in tables if table.name in built]
        self._empty = [table for table in tables if table.name not in built]

    def files(self) -> Iterator[tuple[str, str]]:
        yield "dbt_project.yml", self._settings()
        yield "README.txt", "\n".join([self._signature, "", *_README, "", *self._etl.notes, ""])
        yield "models/sources.yml", self._sources()
        for step in (*self._etl.steps, *map(_empty, self._empty)):
            # A step that reads a key table goes in that table's schema, so that it can find it.
            folder = "keys" if step.fresh else {CDM: "cdm", WORK: "staging"}[step.schema]
            yield f"models/{folder}/{self._models[step.schema, step.name]}.sql", self._model(step)
        models = [self._column_tests(table) for table in self._built]
        yield "models/cdm/tests.yml", _yaml({"version": 2, "models": models})
        for table in self._built:
            if queries := list(self._broken_links(table)):
                name = self._models[CDM, table.name]
                yield f"tests/{name}_links_resolve.sql", self._sql(union(queries))
            if table.name == "observation_period":
                yield "tests/observation_periods_do_not_overlap.sql", self._sql(sql(_OVERLAPS))

    def _settings(self) -> str:
        name = Names().new("omop", self._name)
        # Schemas of their own keep a CDM table from replacing a source table of the same name.
        folders = ("staging", "keys", "cdm") if self._etl.sources else ("cdm",)
        models = {folder: {"+materialized": "table", "+schema": folder} for folder in folders}
        flags = {"send_anonymous_usage_stats": False}
        return _yaml({"name": name, "profile": "omop", "flags": flags, "models": {name: models}})

    def _sources(self) -> str:
        """Write the dbt sources: one per named schema, one for the rest, and the vocabulary."""
        schemas: dict[str, list[dict[str, str]]] = {}
        for handle, table in self._etl.sources.items():
            *schema, name = table_path(table)
            identifier = _escape_jinja(source_name(name, self._dialect).sql(self._dialect))
            schemas.setdefault("".join(schema), []).append(
                {"name": handle, "identifier": identifier}
            )
        sources: list[dict[str, object]] = [
            {
                "name": f"source_{schema}".strip("_"),
                "schema": schema or "{{ var('source_schema', target.schema) }}",
                "quoting": {"identifier": False},
                "tables": tables,
            }
            for schema, tables in schemas.items()
        ]
        vocabulary = [{"name": t.name} for t in self._cdm.tables if is_vocabulary(t.name)]
        place = "{{ var('vocabulary_schema', target.schema) }}"
        sources.append({"name": "vocabulary", "schema": place, "tables": vocabulary})
        return _yaml({"version": 2, "sources": sources})

    def _model(self, step: SqlStep) -> str:
        notes = _escape_jinja("".join(f"{line}\n" for line in comments(*step.notes)))
        if not step.fresh:
            return notes + self._sql(step.query)
        if step.schema == KEYS:
            start = "{{ config(materialized='incremental', full_refresh=false) }}\n"
            start += "{% set keys = this if is_incremental() else none %}\n"
        else:
            keys = next(t.name for t in step.query.find_all(exp.Table) if t.db == KEYS)
            found = (
                f"adapter.get_relation(this.database, this.schema, '{self._models[KEYS, keys]}')"
            )
            start = f"{{% set keys = {found} if execute else none %}}\n"
        later, first = self._sql(step.query), self._sql(step.fresh)
        return f"{start}{notes}{{% if keys %}}\n{later}{{% else %}}\n{first}{{% endif %}}\n"

    def _sql(self, query: exp.Query) -> str:
        """Render a query as a dbt model, escaping any Jinja except our own.

        `_locate` marks our own with NUL characters, which no other text holds.
        """
        parts = render(query, self._dialect, self._locate, pretty=True).split("\0")
        return (
            "".join(f"{{{{ {p} }}}}" if n % 2 else _escape_jinja(p) for n, p in enumerate(parts))
            + "\n"
        )

    def _locate(self, schema: str, name: str) -> str:
        if schema == SOURCE:
            source = f"source_{''.join(table_path(self._etl.sources[name])[:-1])}".strip("_")
            return f"\0source('{source}', '{name}')\0"
        if schema == KEYS:
            return "\0keys\0"
        model = self._models.get((schema, name))
        return f"\0ref('{model}')\0" if model else f"\0source('vocabulary', '{name}')\0"

    def _column_tests(self, table: CdmTable) -> dict[str, object]:
        columns = [
            {
                "name": _escape_jinja(spelled(field.name, self._dialect)),
                "data_tests": ["not_null", *["unique"] * field.primary_key],
            }
            for field in table.fields
            if field.required
        ]
        return {"name": self._models[CDM, table.name], "columns": columns}

    def _broken_links(self, table: CdmTable) -> Iterator[exp.Query]:
        """Yield a query per foreign key, for ids that lead nowhere or to another person."""
        index = self._cdm.index
        for field in table.fields:
            other = field.references
            if (other, f"{other}_id") not in index or (is_vocabulary(other) and other != "concept"):
                continue
            personal = other != "person" and all(
                (t, "person_id") in index for t in (table.name, other)
            )
            yield sql(
                "SELECT :name AS field_name, :id AS id FROM :table LEFT JOIN :other ON :key = :id"
                + " AND o.person_id = t.person_id" * personal
                + " WHERE :id <> 0 AND :key IS NULL",
                name=field.name,
                id=column(field.name, "t"),
                key=column(f"{other}_id", "o"),
                table=relation(CDM, table.name, "t"),
                other=relation(CDM, other, "o"),
            )


def _empty(table: CdmTable) -> SqlStep:
    """Build a step for an empty table, since OMOP's tools expect every table to exist."""
    values = {field.name: cast(None, field.type) for field in table.fields}
    query = select(values, nested(select({"n": literal(1)}), "e"), (), sql("1 = 0"))
    return SqlStep(CDM, table.name, query, ["Nothing feeds this table."])


def _escape_jinja(text: str) -> str:
    """Escape text so that dbt's Jinja renders it unchanged."""
    return re.sub(r"\{(?=[{%#])", "{{ '{' }}", text)


def _yaml(document: Mapping[str, object]) -> str:
    return yaml.safe_dump(document, sort_keys=False, allow_unicode=True)
