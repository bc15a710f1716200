"""Keep the codes that are added to a source's columns."""

from alembic import op
from sqlalchemy import Column, DateTime, ForeignKey, Integer, Text

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "code_lists",
        Column("source", Text, ForeignKey("sources.id"), primary_key=True),
        Column("number", Integer, primary_key=True),
        Column("added_at", DateTime, nullable=False),
        Column("content", Text, nullable=False),
    )
    op.add_column("sources", Column("listed", Integer, nullable=False, server_default="0"))
    # A saved draft does not count a wide table's result columns as open codes.
    op.execute("UPDATE sources SET drafted = -1 WHERE scored_version > 0")
