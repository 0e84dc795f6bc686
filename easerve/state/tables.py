"""The state database's tables. A change here needs a migration."""

from sqlalchemy import JSON, Column, Double, MetaData, String, Table, Text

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
    Column("created_at", Double, nullable=False),
    Column("started_at", Double),
    Column("alive_at", Double),
    Column("finished_at", Double),
    Column("model_version", String(64)),
    Column("error", Text),
)
