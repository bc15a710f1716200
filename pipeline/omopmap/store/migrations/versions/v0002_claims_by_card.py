"""Let a steward hold a card in each tab, and have every draft worked out again."""

from alembic import op
from sqlalchemy import Column, DateTime, ForeignKey, Text

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.drop_table("claims")  # They last ten minutes, so none is carried over.
    op.create_table(
        "claims",
        Column("source", Text, ForeignKey("sources.id"), primary_key=True),
        *(Column(name, Text, primary_key=True) for name in ("steward", "card", "page")),
        Column("offer", Text, nullable=False),
        Column("expires_at", DateTime, nullable=False),
    )
    # A saved draft may hold pairs that today's rules would not settle, so none may be signed.
    op.execute("UPDATE sources SET drafted = -1 WHERE scored_version > 0")
