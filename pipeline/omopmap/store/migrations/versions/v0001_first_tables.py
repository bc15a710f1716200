"""The first tables, and the triggers that keep the record from being rewritten."""

from typing import Any

from alembic import op
from sqlalchemy import Boolean, Column, DateTime, ForeignKey, Integer, Text

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "sources",
        Column("id", Text, primary_key=True),
        Column("key", Text, nullable=False, unique=True),
        *_required(Text, "name", "family", "locations", "files_hash", "model"),
        *_required(Boolean, "trains"),
        *_required(Integer, "version", "scored_version", "revision", "assessed", "drafted"),
        Column("scored_at", DateTime),
    )
    op.create_table(
        "versions",
        *_numbered(),
        *_required(DateTime, "added_at"),
        *_required(Text, "dictionary_hash", "files_hash", "cdm", "cdm_path", "dictionary"),
    )
    op.create_table("decisions", *_numbered(), *_required(Text, "steward", "request", "content"))
    op.create_index("decisions_by_steward", "decisions", ["source", "steward", "number"])
    op.create_table("assessments", _source(), *_required(Text, "content"))
    op.create_table(
        "claims",
        _source(),
        *_keys("steward"),
        *_required(Text, "item"),
        *_required(DateTime, "expires_at"),
    )
    op.create_table("drafts", _source(), *_required(Text, "progress", "content"))
    op.create_table("releases", *_numbered(), *_required(Text, "manifest", "content"))
    op.create_table(
        "findings",
        *_keys("key", "stage"),
        *_required(Text, "name", "messages"),
        *_required(DateTime, "found_at"),
    )
    op.create_table("ingested", *_keys("kind", "key"), *_required(Text, "path"))
    _make_append_only("versions", "decisions", "releases")


def _source() -> Column[str]:
    return Column("source", Text, ForeignKey("sources.id"), primary_key=True)


def _numbered() -> list[Column[Any]]:
    return [_source(), Column("number", Integer, primary_key=True)]


def _keys(*names: str) -> list[Column[str]]:
    return [Column(name, Text, primary_key=True) for name in names]


def _required(kind: Any, *names: str) -> list[Column[Any]]:
    return [Column(name, kind, nullable=False) for name in names]


def _make_append_only(*tables: str) -> None:
    message = "'this table is append-only'"
    if op.get_bind().dialect.name == "sqlite":
        for table in tables:
            for change in ("update", "delete"):
                op.execute(
                    f"CREATE TRIGGER {table}_no_{change} BEFORE {change} ON {table} "
                    f"BEGIN SELECT RAISE(ABORT, {message}); END"
                )
        return
    op.execute(
        "CREATE FUNCTION omopmap_refuse() RETURNS trigger LANGUAGE plpgsql "
        f"AS $$ BEGIN RAISE EXCEPTION {message}; END $$"
    )
    for table in tables:
        op.execute(
            f"CREATE TRIGGER {table}_no_change BEFORE UPDATE OR DELETE OR TRUNCATE ON {table} "
            "EXECUTE FUNCTION omopmap_refuse()"
        )
