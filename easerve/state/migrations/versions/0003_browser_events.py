"""Events say whether a browser posted them, and a user's latest ones are quick to find."""

from alembic import op
from sqlalchemy import Boolean, Column, false

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("events", Column("from_browser", Boolean, nullable=False, server_default=false()))
    op.create_index("ix_events_latest", "events", ["user_key", "number"])
