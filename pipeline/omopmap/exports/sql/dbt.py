"""The starting queries as a zipped dbt project: a staging model each, and a model per CDM table."""

import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Mapping

from omopmap.exports.specification import Specification
from omopmap.exports.sql.dialect import Dialect, comment
from omopmap.exports.sql.queries import PREFACE, Query, plan, table_path, unused_constants
from omopmap.schema.cdm import CdmTable


def dbt_project(specification: Specification, dialect_name: str) -> bytes:
    dialect = Dialect(dialect_name)
    queries = plan(specification, dialect)
    sources = _handles(query.source for query in queries)
    tables = _handles(query.table.name for query in queries)
    files = {
        "dbt_project.yml": _project(specification),
        "models/sources.yml": _sources(sources, dialect),
        "README.txt": "\n".join([*PREFACE, *unused_constants(specification), ""]),
    }
    staged: dict[str, dict[str, Query]] = {name: {} for name in tables}
    for query in queries:
        model = f"stg_{tables[query.table.name]}__{sources[query.source]}"
        staged[query.table.name][model] = query
        files[f"models/staging/{model}.sql"] = _staging(query, sources[query.source], dialect)
    for table in specification.cdm.tables:
        if table.name in staged:
            model = _table(table, staged[table.name], dialect)
            files[f"models/cdm/{tables[table.name]}.sql"] = model
    return _zipped(files)


def _project(specification: Specification) -> str:
    name = f"omop_{_handles([specification.name])[specification.name]}"
    # Schemas of their own keep a CDM table from replacing a source table of the same name.
    models = {
        "staging": {"+materialized": "view", "+schema": "staging"},
        "cdm": {"+materialized": "table", "+schema": "cdm"},
    }
    flags = {"send_anonymous_usage_stats": False}
    return _yaml({"name": name, "profile": "omop", "flags": flags, "models": {name: models}})


def _sources(handles: Mapping[str, str], dialect: Dialect) -> str:
    """One dbt source for each schema that the dictionary names, and `source` for the rest."""
    schemas: dict[str, list[dict[str, str]]] = {}
    for table, handle in handles.items():
        *schema, name = table_path(table)
        identifier = _inert(dialect.source_name(name))
        schemas.setdefault("".join(schema), []).append({"name": handle, "identifier": identifier})
    sources = [
        {
            "name": schema or "source",
            "schema": schema or "{{ var('source_schema', target.schema) }}",
            "quoting": {"identifier": False},
            "tables": tables,
        }
        for schema, tables in schemas.items()
    ]
    return _yaml({"version": 2, "sources": sources})


def _staging(query: Query, handle: str, dialect: Dialect) -> str:
    schema = "".join(table_path(query.source)[:-1]) or "source"
    notes = map(comment, (f"{query.source} -> {query.table.name}", *query.notes))
    relation = f"{{{{ source('{schema}', '{handle}') }}}}"
    lines = (
        line if line == f"FROM {relation} s" else _inert(line)
        for line in (*notes, *query.select(dialect, relation))
    )
    return "\n".join([*lines, ""])


def _table(table: CdmTable, staged: Mapping[str, Query], dialect: Dialect) -> str:
    """All the table's fields over its staging models, with ids for the rows that have none."""
    names = {field: _inert(dialect.cdm_name(field.name)) for field in table.fields}
    selects = []
    for model, query in staged.items():
        values = (
            name if field in query.fields else f"{dialect.cast('NULL', field.type)} AS {name}"
            for field, name in names.items()
        )
        selects.append(_select(values, f"{{{{ ref('{model}') }}}}"))
    union = "UNION ALL\n".join(selects)
    numbered = [(query.numbered, query.fields[0]) for query in staged.values() if query.numbered]
    if not numbered:
        return union
    key, order = (names[field] for field in numbered[0])
    number = f"COALESCE(MAX({key}) OVER (), 0) + ROW_NUMBER() OVER (ORDER BY {order})"
    values = (f"COALESCE({n}, {number}) AS {n}" if n == key else n for n in names.values())
    return f"WITH made AS (\n{union})\n{_select(values, 'made')}"


def _select(values: Iterable[str], relation: str) -> str:
    return "SELECT\n  " + ",\n  ".join(values) + f"\nFROM {relation}\n"


def _handles(names: Iterable[str]) -> dict[str, str]:
    """For each name, a distinct one that suits a file and a relation."""
    seen: Counter[str] = Counter()
    handles = {}
    for name in dict.fromkeys(names):
        handle = "_".join(re.findall("[a-z0-9]+", name.lower()))[:24].strip("_") or "table"
        seen[handle] += 1
        handles[name] = handle if seen[handle] == 1 else f"{handle}__{seen[handle]}"
    return handles


def _inert(text: str) -> str:
    """Text that dbt's Jinja renders as itself."""
    return text.replace("{", "{{ '{' }}")


def _yaml(document: Mapping[str, object]) -> str:
    import yaml

    return yaml.safe_dump(document, sort_keys=False, allow_unicode=True)


def _zipped(files: Mapping[str, str]) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, text in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, text, zipfile.ZIP_DEFLATED)
    return file.getvalue()
