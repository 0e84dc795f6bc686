"""The stored experiments, who was shown which arm, and what those users then bought."""

import time
from collections import defaultdict
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

import numpy as np
from pydantic import BaseModel, Field
from sqlalchemy import Connection, delete, select

from easerve.clock import DAY
from easerve.recommend.experiments import Experiment
from easerve.results.lines import MILLION
from easerve.results.verdict import capped, verdict_of
from easerve.state.database import insert_new, select_in
from easerve.state.documents import get_document, put_document
from easerve.state.placements import announce_change
from easerve.state.tables import assignments, erased_users, links, order_lines


class ArmResult(BaseModel):
    options: dict[str, Any]
    share: float = Field(description="Of the users, as was asked.")
    users: int
    buyers: int
    orders: int
    revenue: float = Field(description="All that its users bought after they first met it.")
    revenue_per_user: float = Field(description="With outliers capped, as the verdict has it.")


class Lift(BaseModel):
    """Of the best arm over the next best. 0.1 is 10% more, and null is no bound."""

    best: str
    over: str
    estimate: float | None
    low: float | None
    high: float | None


class Result(BaseModel):
    name: str
    placement: str
    started_at: datetime
    stopped_at: datetime | None
    arms: dict[str, ArmResult]
    winner: str | None
    summary: str
    lift: Lift | None
    split_as_asked: bool


def read_experiments(connection: Connection) -> dict[str, Experiment]:
    stored = get_document(connection, "experiments") or {}
    return {name: Experiment.model_validate(stored[name]) for name in sorted(stored)}


def running_on(connection: Connection, placement: str) -> str | None:
    found = read_experiments(connection).items()
    return next((n for n, e in found if e.placement == placement and not e.stopped_at), None)


def versions_in_arms(connection: Connection) -> set[str]:
    running = (e for e in read_experiments(connection).values() if not e.stopped_at)
    return {
        arm.version for experiment in running for arm in experiment.arms.values() if arm.version
    }


def write_experiment(connection: Connection, name: str, experiment: Experiment | None) -> None:
    """None deletes it, with its record of users."""
    stored = get_document(connection, "experiments") or {}
    if experiment:
        stored[name] = experiment.model_dump(mode="json", exclude_unset=True)
    else:
        connection.execute(
            delete(assignments).where(assignments.c.experiment == stored.pop(name)["id"])
        )
    put_document(connection, "experiments", stored)
    announce_change(connection)


def record_assignments(
    connection: Connection, met: Mapping[tuple[str, bytes], tuple[str, float]]
) -> None:
    """By the experiment's id and the user: their arm, and when. Only the first time counts."""
    query, keys = select(erased_users.c.user_key), {key for _, key in met}
    erased = {key for (key,) in select_in(connection, query, erased_users.c.user_key, keys)}
    names = assignments.c.keys()
    if rows := [
        dict(zip(names, (*k, *met[k]), strict=True)) for k in sorted(met) if k[1] not in erased
    ]:
        connection.execute(insert_new(connection, assignments), rows)


def result_of(connection: Connection, name: str, experiment: Experiment) -> Result:
    """A person who met several arms, as a visitor and then signed in, counts for the first."""
    owners: dict[bytes, bytes] = dict(
        connection.execute(select(links.c.other_key, links.c.user_key)).all()
    )

    def person(key: bytes) -> bytes:  # a visitor can belong to an address, and that to an id
        key = owners.get(key, key)
        return owners.get(key, key)

    met: dict[bytes, tuple[float, str]] = {}
    own = select(*assignments.c["user_key", "time", "arm"]).where(
        assignments.c.experiment == experiment.id
    )
    for key, moment, arm in connection.execute(own):
        met[person(key)] = min((moment, arm), met.get(person(key), (moment, arm)))
    end = experiment.stopped_at or time.time()
    spent: dict[bytes, int] = defaultdict(int)
    orders: dict[bytes, set[bytes]] = defaultdict(set)
    sold = select(*order_lines.c["buyer", "claimer", "time", "order_key", "revenue"]).where(
        order_lines.c.is_sold,
        order_lines.c.time.between(experiment.started_at - 1, experiment.stopped_at or end + DAY),
    )
    for buyer, claimer, moment, order, revenue in connection.execute(sold):
        user = person(buyer) if person(buyer) in met or not claimer else person(claimer)
        if user in met and moment >= int(met[user][0]):  # a shop's times may be whole seconds
            spent[user] += revenue
            orders[user].add(order)

    users: dict[str, list[bytes]] = {arm: [] for arm in experiment.arms}
    for key, (_, arm) in met.items():
        users[arm].append(key)
    money = {
        arm: np.array([spent.get(k, 0) for k in keys], np.int64) for arm, keys in users.items()
    }
    counts = {
        arm: np.array([len(orders.get(k, ())) for k in keys], int) for arm, keys in users.items()
    }
    judged, what = (money, "revenue") if any(spent.values()) or not orders else (counts, "orders")
    days = (end - experiment.started_at) / DAY
    verdict = verdict_of(
        {arm: values.astype(float) for arm, values in judged.items()}, experiment.shares, days, what
    )
    arms = {
        arm: ArmResult(
            options=experiment.arms[arm].stored(),
            share=experiment.shares[arm],
            users=len(values),
            buyers=int(np.count_nonzero(counts[arm])),
            orders=counts[arm].sum(),
            revenue=money[arm].sum() / MILLION,
            revenue_per_user=round(values.sum() / max(1, len(values)) / MILLION, 6),
        )
        for arm, values in capped(money).items()
    }
    return Result(
        name=name,
        placement=experiment.placement,
        started_at=datetime.fromtimestamp(experiment.started_at, UTC),
        stopped_at=datetime.fromtimestamp(end, UTC) if experiment.stopped_at else None,
        arms=arms,
        winner=verdict.winner,
        summary=verdict.summary,
        lift=Lift(**verdict.lift._asdict()) if verdict.lift else None,
        split_as_asked=verdict.is_split_right,
    )
