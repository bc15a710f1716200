"""The starting queries as one script of INSERT statements."""

from omopmap.exports.specification import Specification
from omopmap.exports.sql.dialect import Dialect, comment
from omopmap.exports.sql.queries import PREFACE, Query, plan, table_path, unused_constants


def sql_script(specification: Specification, dialect_name: str) -> bytes:
    dialect = Dialect(dialect_name)
    heading = (
        f"{specification.name} to OMOP CDM {specification.cdm.version}, for {dialect_name}.",
        "It reads the source tables from the default schema, and adds rows to the schema cdm.",
        *PREFACE,
        *unused_constants(specification),
    )
    parts = ["\n".join(map(comment, heading))]
    parts += ["\n".join(_insert(query, dialect)) for query in plan(specification, dialect)]
    return ("\n\n".join(parts) + "\n").encode()


def _insert(query: Query, dialect: Dialect) -> list[str]:
    target = f"cdm.{dialect.cdm_name(query.table.name)}"
    names = [dialect.cdm_name(field.name) for field in query.fields]
    select = query.select(dialect, ".".join(map(dialect.source_name, table_path(query.source))))
    if query.numbered:
        key = dialect.cdm_name(query.numbered.name)
        select = [
            f"SELECT taken.last_id + ROW_NUMBER() OVER (ORDER BY made.{names[0]}), made.*",
            "FROM (",
            *(f"  {line}" for line in select),
            ") made",
            "CROSS JOIN (",
            f"  SELECT COALESCE(MAX({key}), 0) AS last_id FROM {target}",
            ") taken",
        ]
        names.insert(0, key)
    return [
        *map(comment, (f"{query.source} -> {query.table.name}", *query.notes)),
        f"INSERT INTO {target} (",
        ",\n".join(f"  {', '.join(names[n : n + 3])}" for n in range(0, len(names), 3)),
        ")",
        *select[:-1],
        f"{select[-1]};",
    ]
