"""Visitors, order lines, daily totals and experiments."""

from alembic import op
from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Integer,
    LargeBinary,
    String,
    Text,
    false,
    text,
)

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("events", Column("from_visitor", Boolean, nullable=False, server_default=false()))
    op.add_column("events", Column("placement", Text))
    op.add_column("events", Column("order_key", LargeBinary))
    for name, column, condition in (
        ("ix_events_visitors", "number", text("from_visitor")),
        ("ix_events_claims", "order_key", text("order_key IS NOT NULL")),
    ):
        op.create_index(
            name, "events", [column], sqlite_where=condition, postgresql_where=condition
        )
    op.create_table(
        "links",
        Column("other_key", LargeBinary, primary_key=True),
        Column("user_key", LargeBinary, nullable=False, index=True),
        Column("is_merge", Boolean, nullable=False),
        Column("number", BigInteger, nullable=False),
    )

    op.create_table(
        "order_lines",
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

    op.create_table(
        "day_totals",
        Column("day", Integer, primary_key=True),
        Column("placement", Text, primary_key=True),
        Column("clicks", BigInteger, nullable=False),
        Column("orders", BigInteger, nullable=False),
        Column("revenue", BigInteger, nullable=False),
    )

    op.create_table(
        "day_items",
        Column("placement", Text, primary_key=True),
        Column("item_id", Text, primary_key=True),
        Column("day", Integer, primary_key=True),
        Column("orders", BigInteger, nullable=False),
        Column("revenue", BigInteger, nullable=False),
        sqlite_with_rowid=False,
    )

    op.create_table(
        "day_counts",
        Column("day", Integer, primary_key=True),
        Column("name", Text, primary_key=True),
        Column("subject", Text, primary_key=True),
        Column("count", BigInteger, nullable=False),
    )

    op.create_table(
        "assignments",
        Column("experiment", String(32), primary_key=True),
        Column("user_key", LargeBinary, primary_key=True, index=True),
        Column("arm", Text, nullable=False),
        Column("time", Double, nullable=False),
    )
