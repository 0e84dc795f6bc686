"""The catalogue gets a place of its own, and each version its recipe."""

from alembic import op
from sqlalchemy import JSON, Column, Integer, LargeBinary, String, column, table

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "listings",
        Column("name", String(32), primary_key=True),
        Column("part", Integer, primary_key=True),
        Column("content", LargeBinary, nullable=False),
    )
    recipes = op.create_table(
        "recipes",
        Column("version", String(64), primary_key=True),
        Column("recipe", JSON, nullable=False),
    )
    documents = table("documents", column("name"), column("value", JSON))
    wanted = documents.c.name.in_(("recipe", "proposal"))
    found = {row.name: row.value for row in op.get_bind().execute(documents.select().where(wanted))}
    # No version was recorded with the recipe in force. "0" sorts before any version's name.
    rows = [{"version": "0", "recipe": found["recipe"]}] if "recipe" in found else []
    op.bulk_insert(recipes, rows + ([found["proposal"]] if "proposal" in found else []))
    op.execute(documents.delete().where(wanted))
