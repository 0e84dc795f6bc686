"""The state database's tables. A change here needs a migration."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    Text,
    false,
)

metadata = MetaData()

documents = Table(
    "documents",
    metadata,
    Column("name", String(64), primary_key=True),
    Column("value", JSON, nullable=False),
)

jobs = Table(
    "jobs",
    metadata,
    Column("job_id", String(32), primary_key=True),
    Column("status", String(16), nullable=False, index=True),
    Column("scheduled", Boolean, nullable=False),
    Column("search", Boolean, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("stage", Text),
    Column("progress", Double),
    Column("created_at", Double, nullable=False),
    Column("started_at", Double),
    Column("alive_at", Double),
    Column("finished_at", Double),
    Column("model_version", String(64)),
    Column("error", Text),
)

events = Table(
    "events",
    metadata,
    Column("number", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("user_key", LargeBinary, nullable=False),
    Column("digest", BigInteger, nullable=False),
    Column("item_id", Text, nullable=False),
    Column("event", Text, nullable=False),
    Column("time", Double, nullable=False),
    Column("received_at", Double, nullable=False, index=True),
    Column("sample", Boolean, nullable=False),
    Column("from_browser", Boolean, nullable=False, server_default=false()),
    Index("ix_events_latest", "user_key", "number"),
    Index("ix_events_user", "user_key", "digest", unique=True),
    sqlite_autoincrement=True,
)

erased_users = Table("erased_users", metadata, Column("user_key", LargeBinary, primary_key=True))

item_changes = Table(
    "item_changes",
    metadata,
    Column("item_id", Text, primary_key=True),
    Column("change", JSON, nullable=False),
    Column("revision", BigInteger, nullable=False, index=True),
)

listings = Table(
    "listings",
    metadata,
    Column("name", String(32), primary_key=True),
    Column("part", Integer, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)

recipes = Table(
    "recipes",
    metadata,
    Column("version", String(64), primary_key=True),
    Column("recipe", JSON, nullable=False),
)
