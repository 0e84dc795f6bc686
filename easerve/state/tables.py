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
    text,
)

metadata = MetaData()


def _partial(name: str, column: str, condition: str) -> Index:
    return Index(name, column, sqlite_where=text(condition), postgresql_where=text(condition))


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
    Column("from_visitor", Boolean, nullable=False, server_default=false()),
    Column("placement", Text),  # where it was clicked
    Column("order_key", LargeBinary),  # the order that a browser claims
    _partial("ix_events_visitors", "number", "from_visitor"),
    _partial("ix_events_claims", "order_key", "order_key IS NOT NULL"),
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

links = Table(
    "links",
    metadata,
    Column("other_key", LargeBinary, primary_key=True),
    Column("user_key", LargeBinary, nullable=False, index=True),
    Column("is_merge", Boolean, nullable=False),  # else an export has the two side by side
    Column("number", BigInteger, nullable=False),  # among the events' numbers
)

order_lines = Table(
    "order_lines",
    metadata,
    Column("order_key", LargeBinary, primary_key=True),
    Column("item_id", Text, primary_key=True),
    Column("buyer", LargeBinary, nullable=False, index=True),
    Column("claimer", LargeBinary, index=True),
    Column("time", Double, nullable=False, index=True),
    Column("is_sold", Boolean, nullable=False),
    Column("revenue", BigInteger, nullable=False),
    Column("placement", Text),
    Column("clicked_at", Double),
    Column("told", Text, nullable=False),
)

day_totals = Table(
    "day_totals",
    metadata,
    Column("day", Integer, primary_key=True),  # since 1970, in UTC
    Column("placement", Text, primary_key=True),  # empty for the whole shop
    Column("clicks", BigInteger, nullable=False),
    Column("orders", BigInteger, nullable=False),
    Column("revenue", BigInteger, nullable=False),
)

day_items = Table(
    "day_items",
    metadata,
    Column("placement", Text, primary_key=True),
    Column("item_id", Text, primary_key=True),
    Column("day", Integer, primary_key=True),
    Column("orders", BigInteger, nullable=False),
    Column("revenue", BigInteger, nullable=False),
    sqlite_with_rowid=False,
)

day_counts = Table(
    "day_counts",
    metadata,
    Column("day", Integer, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("subject", Text, primary_key=True),
    Column("count", BigInteger, nullable=False),
)

assignments = Table(
    "assignments",
    metadata,
    Column("experiment", String(32), primary_key=True),
    Column("user_key", LargeBinary, primary_key=True, index=True),
    Column("arm", Text, nullable=False),
    Column("time", Double, nullable=False),
)
