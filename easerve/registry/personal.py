"""All that is held on one person."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import select

from easerve.activity.kinds import FROM_BROWSER, EventKind
from easerve.clock import EARLIEST_SECONDS
from easerve.errors import ModelError
from easerve.registry.registry import Registry
from easerve.results.lines import MILLION
from easerve.state.database import Database
from easerve.state.experiments import read_experiments
from easerve.state.links import visitors_of
from easerve.state.tables import assignments, erased_users, events, order_lines


def personal_data(registry: Registry, database: Database, key: bytes) -> dict[str, Any]:
    versions = []
    for name in registry.versions():
        with suppress(ModelError):
            versions.append(registry.load(name))
    keys = {key, *(other for version in versions for other in version.people.find(key).keys)}
    with database.reading() as connection:
        visitors = visitors_of(connection, keys)
        keys |= set(visitors)
        posted = connection.execute(
            select(events).where(events.c.user_key.in_(keys)).order_by(events.c.time)
        ).all()
        # What a browser only claims is left out, since the order may be someone else's.
        bought = select(order_lines).where(order_lines.c.buyer.in_(keys), order_lines.c.is_sold)
        lines = connection.execute(bought.order_by(order_lines.c.time)).all()
        met = connection.execute(select(assignments).where(assignments.c.user_key.in_(keys))).all()
        names = {experiment.id: name for name, experiment in read_experiments(connection).items()}
        is_erased = connection.scalar(select(erased_users).where(erased_users.c.user_key == key))
    histories = {}
    for version in () if is_erased else versions:
        users = {version.people.find(own).user for own in keys} - {None}
        logs = [version.log.span(slice(user, user + 1)) for user in users if user is not None]
        histories[version.manifest.version] = [
            {
                "item_id": version.listing.ids[item].as_py(),
                "event": EventKind(kind % FROM_BROWSER).name.lower(),
                "timestamp": _moment(time),
            }
            for log in logs
            for item, kind, time in zip(
                log.items.tolist(), log.kinds.tolist(), log.times.tolist(), strict=True
            )
        ]
    return {
        "erased": bool(is_erased),
        "merged_visitors": len(visitors),
        "events": [
            {
                "item_id": e.item_id,
                "event": e.event,
                "timestamp": _moment(e.time),
                "placement": e.placement,
            }
            for e in posted
        ],
        "order_lines": [
            {
                "item_id": n.item_id,
                "timestamp": _moment(n.time),
                "revenue": n.revenue / MILLION,
                "placement": n.placement,
            }
            for n in lines
        ],
        "experiments": [
            {"name": names[row.experiment], "arm": row.arm, "timestamp": _moment(row.time)}
            for row in met
            if row.experiment in names
        ],
        "histories": {name: entries for name, entries in histories.items() if entries},
    }


def _moment(time: float) -> str | None:
    return datetime.fromtimestamp(time, UTC).isoformat() if time > EARLIEST_SECONDS else None
