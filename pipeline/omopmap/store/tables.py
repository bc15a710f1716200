"""The database's tables. A change here needs a migration, and a new `REVISION`."""

from datetime import UTC, datetime

from sqlalchemy import (
    Boolean,
    Column,
    DateTime,
    Dialect,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    false,
)

REVISION = "0004"
VERSION_TABLE = "omopmap_version"


class Moment(TypeDecorator[datetime]):
    """A time in UTC. It is stored without a zone in both databases, since SQLite keeps none."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


def _source() -> Column[str]:
    return Column("source", Text, ForeignKey("sources.id"), primary_key=True)


metadata = MetaData()

sources = Table(
    "sources",
    metadata,
    Column("id", Text, primary_key=True),
    Column("key", Text, nullable=False, unique=True),
    Column("name", Text, nullable=False),
    Column("family", Text, nullable=False),
    Column("trains", Boolean, nullable=False),
    Column("version", Integer, nullable=False),
    Column("locations", Text, nullable=False),
    Column("files_hash", Text, nullable=False),
    Column("scored_version", Integer, nullable=False),
    Column("model", Text, nullable=False),
    Column("scored_at", Moment),
    Column("revision", Integer, nullable=False),
    Column("assessed", Integer, nullable=False),
    Column("drafted", Integer, nullable=False),
    Column("listed", Integer, nullable=False, server_default="0"),
    Column("folder", Text, nullable=False, server_default=""),
    Column("hints", Text, nullable=False, server_default=""),
    Column("step", Text, nullable=False, server_default=""),
    Column("archived", Boolean, nullable=False, server_default=false()),
    Column("queued_at", Moment),
)
former_names = Table(
    "former_names",
    metadata,
    Column("key", Text, primary_key=True),
    Column("source", Text, ForeignKey("sources.id")),  # Null once the source is deleted.
    Column("files_hash", Text, nullable=False),
)
versions = Table(
    "versions",
    metadata,
    _source(),
    Column("number", Integer, primary_key=True),
    Column("dictionary_hash", Text, nullable=False),
    Column("files_hash", Text, nullable=False),
    Column("cdm", Text, nullable=False),
    Column("cdm_path", Text, nullable=False),
    Column("added_at", Moment, nullable=False),
    Column("dictionary", Text, nullable=False),
)
decisions = Table(
    "decisions",
    metadata,
    _source(),
    Column("number", Integer, primary_key=True),
    Column("steward", Text, nullable=False),
    Column("request", Text, nullable=False),
    Column("content", Text, nullable=False),
    Index("decisions_by_steward", "source", "steward", "number"),
)
code_lists = Table(
    "code_lists",
    metadata,
    _source(),
    Column("number", Integer, primary_key=True),
    Column("added_at", Moment, nullable=False),
    Column("content", Text, nullable=False),
)
assessments = Table(
    "assessments",
    metadata,
    _source(),
    Column("content", Text, nullable=False),
)
claims = Table(
    "claims",
    metadata,
    _source(),
    Column("steward", Text, primary_key=True),
    Column("card", Text, primary_key=True),
    Column("page", Text, primary_key=True),
    Column("offer", Text, nullable=False),
    Column("expires_at", Moment, nullable=False),
)
drafts = Table(
    "drafts",
    metadata,
    _source(),
    Column("progress", Text, nullable=False),
    Column("content", Text, nullable=False),
)
releases = Table(
    "releases",
    metadata,
    _source(),
    Column("number", Integer, primary_key=True),
    Column("manifest", Text, nullable=False),
    Column("content", Text, nullable=False),
)
findings = Table(
    "findings",
    metadata,
    Column("key", Text, primary_key=True),
    Column("stage", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("found_at", Moment, nullable=False),
    Column("messages", Text, nullable=False),
)
ingested = Table(
    "ingested",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("path", Text, nullable=False),
)
