"""The first tables."""

from alembic import op
from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    String,
    Text,
)

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "documents",
        Column("name", String(64), primary_key=True),
        Column("value", JSON, nullable=False),
    )
    op.create_table(
        "jobs",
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
    op.create_table(
        "events",
        Column("number", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
        Column("user_key", LargeBinary, nullable=False),
        Column("digest", BigInteger, nullable=False),
        Column("item_id", Text, nullable=False),
        Column("event", Text, nullable=False),
        Column("time", Double, nullable=False),
        Column("received_at", Double, nullable=False, index=True),
        Column("sample", Boolean, nullable=False),
        Index("ix_events_user", "user_key", "digest", unique=True),
        sqlite_autoincrement=True,
    )
    op.create_table("erased_users", Column("user_key", LargeBinary, primary_key=True))
    op.create_table(
        "item_changes",
        Column("item_id", Text, primary_key=True),
        Column("change", JSON, nullable=False),
        Column("revision", BigInteger, nullable=False, index=True),
    )
