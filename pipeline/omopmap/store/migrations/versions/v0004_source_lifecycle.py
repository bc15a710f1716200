"""Let a source be renamed, archived and deleted, and keep its hints and its scoring step."""

from alembic import op
from sqlalchemy import Boolean, Column, DateTime, ForeignKey, Text, false

revision = "0004"
down_revision = "0003"

_REVIEWED = (
    "EXISTS (SELECT 1 FROM decisions WHERE source = OLD.source) "
    "OR EXISTS (SELECT 1 FROM releases WHERE source = OLD.source)"
)


def upgrade() -> None:
    for name in ("folder", "hints", "step"):
        op.add_column("sources", Column(name, Text, nullable=False, server_default=""))
    op.add_column("sources", Column("archived", Boolean, nullable=False, server_default=false()))
    op.add_column("sources", Column("queued_at", DateTime))
    op.execute("UPDATE sources SET folder = 'sources/' || name")
    op.create_table(
        "former_names",
        Column("key", Text, primary_key=True),
        Column("source", Text, ForeignKey("sources.id")),
        Column("files_hash", Text, nullable=False),
    )
    _allow_deleting_unreviewed_versions()


def _allow_deleting_unreviewed_versions() -> None:
    message = "'this table is append-only'"
    if op.get_bind().dialect.name == "sqlite":
        op.execute("DROP TRIGGER versions_no_delete")
        op.execute(
            f"CREATE TRIGGER versions_no_delete BEFORE DELETE ON versions WHEN {_REVIEWED} "
            f"BEGIN SELECT RAISE(ABORT, {message}); END"
        )
        return
    op.execute("DROP TRIGGER versions_no_change ON versions")
    op.execute(
        "CREATE TRIGGER versions_no_change BEFORE UPDATE OR TRUNCATE ON versions "
        "EXECUTE FUNCTION omopmap_refuse()"
    )
    op.execute(
        "CREATE FUNCTION omopmap_refuse_if_reviewed() RETURNS trigger LANGUAGE plpgsql "
        f"AS $$ BEGIN IF {_REVIEWED} THEN RAISE EXCEPTION {message}; END IF; RETURN OLD; END $$"
    )
    op.execute(
        "CREATE TRIGGER versions_no_delete BEFORE DELETE ON versions "
        "FOR EACH ROW EXECUTE FUNCTION omopmap_refuse_if_reviewed()"
    )
