"""A cancelled job has a status of its own."""

from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.execute("UPDATE jobs SET status = 'cancelled' WHERE error = 'Cancelled.'")
