"""Documents and jobs."""

from alembic import op
from sqlalchemy import JSON, Column, Double, String, Text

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
        Column("created_at", Double, nullable=False),
        Column("started_at", Double),
        Column("alive_at", Double),
        Column("finished_at", Double),
        Column("model_version", String(64)),
        Column("error", Text),
    )
