"""The ETL as one script."""

from collections.abc import Iterator
from functools import partial

from omopmap.etl.dialects import column_list, render, spelled
from omopmap.etl.steps import CDM, KEYS, SOURCE, WORK, SqlStep
from omopmap.exports.specification import Specification
from omopmap.exports.sql.etl import ExportedEtl, comments, exported_etl, source_name, table_path
from omopmap.schema.mapping import sql_text


def sql_script(specification: Specification, dialect: str) -> bytes:
    """Statements that create what is missing, and then run every step."""
    etl = exported_etl(specification, dialect)
    locate = partial(_locate, etl, dialect)
    heading = comments(
        f"{specification.name} to OMOP CDM {specification.cdm.version}, for {dialect}.",
        f"{specification.signature}.",
        f"It reads the source tables from the default schema, and fills the schema {CDM}.",
        f"Load the vocabulary into {CDM} first: without it, every code's concept is 0.",
        f"Run it again to replace the rows that it made. Keep the schema {KEYS}, so that ids last.",
        f"The schema {WORK} holds the steps between, and shows why a row was left out.",
        *etl.notes,
    )
    statements = list(_schemas(dialect))
    tables = [(CDM, table.name, [*table.fields]) for table in specification.cdm.tables]
    tables += [(KEYS, step.name, [*step.fields]) for step in etl.steps if step.schema == KEYS]
    for schema, name, fields in tables:
        statements.append(_create(locate(schema, name), column_list(fields, dialect), dialect))
    statements += _deletions(etl, dialect)
    for step in etl.steps:
        query = render(step.query, dialect, locate, pretty=True)
        own = _run(step, locate(step.schema, step.name), query, dialect)
        statements.append("\n".join([*comments(*step.notes), ";\n".join(own)]))
    return ("\n".join(heading) + "\n\n" + "".join(f"{each};\n\n" for each in statements)).encode()


def _locate(etl: ExportedEtl, dialect: str, schema: str, name: str) -> str:
    if schema != SOURCE:
        return f"{schema}.{spelled(name, dialect)}"
    path = table_path(etl.sources[name])
    return ".".join(source_name(part, dialect).sql(dialect) for part in path)


def _schemas(dialect: str) -> Iterator[str]:
    # In Oracle a schema is a user, which only an administrator makes.
    for schema in (CDM, KEYS, WORK) if dialect != "oracle" else ():
        if dialect == "tsql":
            yield f"IF SCHEMA_ID('{schema}') IS NULL EXEC('CREATE SCHEMA {schema}')"
        else:
            yield f"CREATE SCHEMA IF NOT EXISTS {schema}"


def _create(table: str, columns: str, dialect: str) -> str:
    if dialect == "tsql":
        return f"IF OBJECT_ID({sql_text(table)}) IS NULL CREATE TABLE {table} {columns}"
    return f"CREATE TABLE IF NOT EXISTS {table} {columns}"


def _deletions(etl: ExportedEtl, dialect: str) -> Iterator[str]:
    """Yield the DELETEs of an earlier run's rows. In tables with ids, other people's rows stay."""
    keyed = {step.name for step in etl.steps if step.schema == KEYS}
    for step in reversed([step for step in etl.steps if step.schema == CDM]):
        own = [(f.name, step.name) for f in step.fields if f.primary_key and step.name in keyed]
        own += [(f.name, f.references) for f in step.fields if f.required and f.references in keyed]
        where = "1 = 1"
        for field, keys in own[:1]:
            where = f"{spelled(field, dialect)} IN (SELECT id FROM {KEYS}.{spelled(keys, dialect)})"
        yield f"DELETE FROM {CDM}.{spelled(step.name, dialect)} WHERE {where}"


def _run(step: SqlStep, table: str, query: str, dialect: str) -> Iterator[str]:
    if step.schema != WORK:
        names = ", ".join(spelled(field.name, dialect) for field in step.fields)
        yield f"INSERT INTO {table} ({names})\n{query}"
    else:
        yield f"DROP TABLE IF EXISTS {table}"
        if dialect == "tsql":
            yield f"SELECT * INTO {table} FROM (\n{query}\n) AS step"
        else:
            yield f"CREATE TABLE {table} AS\n{query}"
    if dialect == "postgres":
        yield f"ANALYZE {table}"
