"""A live database's catalogue, by SQLAlchemy URL. No row of a table is ever selected.

Neither the URL nor a driver's message is shown: a password that is not escaped ends up in the
part that drivers quote as the host.
"""

import re
import warnings
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

from omopmap.readers.document import Document
from omopmap.readers.formats.relations import Relation, list_relations
from omopmap.readers.listing import Listing
from omopmap.schema.dictionary import Column

if TYPE_CHECKING:
    from sqlalchemy import URL, Connection, Inspector

_CONNECT_SECONDS = "15"
_SYSTEM = re.compile(r"information_schema|pg_.*|sys|guest|db_.*", re.IGNORECASE)
_PARENTS = """
    select child_schema.nspname, child.relname, parent_schema.nspname, parent.relname
    from pg_catalog.pg_inherits
    join pg_catalog.pg_class child on child.oid = inhrelid
    join pg_catalog.pg_class parent on parent.oid = inhparent
    join pg_catalog.pg_namespace child_schema on child_schema.oid = child.relnamespace
    join pg_catalog.pg_namespace parent_schema on parent_schema.oid = parent.relnamespace
    where inhseqno = 1
"""
_CAUSES = {
    r"password|authentication|denied|login|role .* does not exist": (
        "It refused the login, or the right to read its catalogue.",
        "Check the user and the password; in a URL, write @ as %40 and / as %2F.",
    ),
    r"does not exist|unknown database|not a database|unable to open": (
        "There is no such database.",
        "Check its name or path.",
    ),
    r"": ("It could not be reached or read.", "Check the host, the port, and that it is running."),
}


def read(document: Document) -> Listing | None:
    if not document.url:
        return None
    import sqlalchemy

    listing = Listing(document, "database catalogue")
    try:
        url = sqlalchemy.make_url(re.sub(r"^postgres:", "postgresql:", document.url))
        schemas = ",".join(url.normalized_query.get("schema", ()))
        engine = sqlalchemy.create_engine(connection_url(url), poolclass=sqlalchemy.NullPool)
        with engine.connect() as connection, warnings.catch_warnings(action="ignore"):
            list_relations(listing, _relations(listing, connection, schemas))
    except (ImportError, sqlalchemy.exc.NoSuchModuleError):
        cause = "No driver for it is installed.", "Install its SQLAlchemy driver, or give its DDL."
    except (sqlalchemy.exc.ArgumentError, ValueError, TypeError):
        cause = "The URL is not understood.", "Write it as dialect://user@host/database."
    except sqlalchemy.exc.SQLAlchemyError as error:
        cause = next(said for sign, said in _CAUSES.items() if re.search(sign, str(error), re.I))
    else:
        return listing
    # Raised outside the handler, so that no traceback shows the driver's message.
    raise document.error(*cause)


def connection_url(url: "URL") -> "URL":
    """The URL to connect with: no `schema` option, a time-out, and SQLite opened read-only."""
    url = url.difference_update_query(["schema"])
    backend = url.get_backend_name()
    if backend == "sqlite" and "uri" not in url.query:
        file = Path(url.database or "").absolute().as_uri()
        return url.set(database=file).update_query_dict({"mode": "ro", "uri": "true"})
    if backend in ("postgresql", "mysql") and "connect_timeout" not in url.query:
        return url.update_query_dict({"connect_timeout": _CONNECT_SECONDS})
    return url


def catalogue_schemas(inspector: "Inspector", wanted: str) -> list[str | None]:
    """List the schemas to read: those `wanted`, or else all but the system's own.

    None stands for the default schema.
    """
    if wanted:
        return [name.strip() for name in wanted.split(",")]
    if inspector.dialect.name in ("postgresql", "mssql"):
        return [name for name in inspector.get_schema_names() if not _SYSTEM.fullmatch(name)]
    return [None]


def _relations(listing: Listing, connection: "Connection", wanted: str) -> list[Relation]:
    import sqlalchemy

    inspector = sqlalchemy.inspect(connection)
    schemas = catalogue_schemas(inspector, wanted)
    if wanted:
        known = [name for name in inspector.get_schema_names() if not _SYSTEM.fullmatch(name)]
        if not set(schemas) <= set(known):
            raise listing.document.error("It has no such schema.", f"Use {', '.join(known)}.")
    found = {
        (r.schema, r.name): r for schema in schemas for r in _schema(listing, inspector, schema)
    }
    if connection.dialect.name == "postgresql":
        for schema, name, parent_schema, parent in connection.exec_driver_sql(_PARENTS):
            if child := found.get((schema, name)):
                child.parent = found.get((parent_schema, parent))
    for relation in found.values():
        relation.database = Path(unquote(connection.engine.url.database or "")).stem
    return list(found.values())


def _schema(listing: Listing, inspector: "Inspector", schema: str | None) -> list[Relation]:
    """A schema's tables; or its views, where it has no tables."""
    from sqlalchemy.engine import ObjectKind
    from sqlalchemy.types import NullType

    kind = ObjectKind.TABLE if inspector.get_table_names(schema) else ObjectKind.ANY_VIEW
    if kind is ObjectKind.TABLE and (views := inspector.get_view_names(schema)):
        listing.note(f"passed over views: {', '.join(views)}")
    primary = inspector.get_multi_pk_constraint(schema, kind=kind)
    foreign = inspector.get_multi_foreign_keys(schema, kind=kind)
    commented = inspector.dialect.supports_comments
    comments = inspector.get_multi_table_comment(schema, kind=kind) if commented else {}
    relations = []
    for at, columns in sorted(inspector.get_multi_columns(schema, kind=kind).items()):
        relation = Relation(schema or "", at[1], (comments[at]["text"] or "") if commented else "")
        for column in columns:
            type_ = column["type"]
            spelled = "" if isinstance(type_, NullType) else type_.compile(inspector.dialect)
            relation.define(Column("", column["name"], spelled, column.get("comment") or ""))
        relation.set_primary_key(primary[at]["constrained_columns"])
        for key in foreign[at]:
            relation.set_foreign_key(
                key["constrained_columns"], key["referred_table"], key["referred_columns"]
            )
        relations.append(relation)
    return relations
