"""What one caller can cost."""

import asyncio
import json
import socket
import threading
from collections import Counter
from contextlib import ExitStack

import httpx
import pytest
from fastapi import APIRouter, Depends, FastAPI

from app.access.callers import SHOP, Caller
from app.access.rate_limit import RateLimit, network_of
from app.access.scheduler import Scheduler
from app.http import limits, protocol
from app.http.fast_path import FastPath
from app.http.problems import Problem
from app.recommend.routes import recommend
from app.service import create_app
from easerve.settings import Settings
from easerve.state import events
from easerve.state.database import Database
from tests.app.test_access import ANN, token_for
from tests.servers import eventually, serving
from tests.shops import KEY, WITH_KEY, ids

LONG = " or ".join(f"title = '{n}'" for n in range(110))
COSTLY = {"filter": LONG, "boosts": [{"filter": LONG, "factor": 2}] * 10}


def test_a_costly_request_needs_the_key_and_a_lesser_one_is_charged_by_its_cost(shop):
    shop.train()
    with shop.client(rate_limit="30") as client:
        assert client.post("/recommend", json=COSTLY, headers=WITH_KEY).status_code == 200
        assert client.post("/recommend", json=COSTLY).json()["code"] == "too_costly"
        answers = [
            client.post("/recommend", json={"filter": f"{LONG} or title = 'x{n}'"})
            for n in range(12)
        ]
        assert (answers[0].status_code, 429 in [a.status_code for a in answers]) == (200, True)


def test_waits_are_limited_and_nobody_waits_behind_another_address(monkeypatch):
    async def drill():
        scheduler, release = Scheduler(RateLimit(1e9), 2, 0.3), threading.Event()
        greedy = [
            asyncio.create_task(scheduler.run(Caller(address="a"), 9, release.wait))
            for _ in range(40)
        ]
        await asyncio.sleep(0)
        try:
            assert await scheduler.run(Caller(address="b"), 9, lambda: "served") == "served"
            second = asyncio.create_task(scheduler.run(Caller(address="b"), 9, release.wait))
            await asyncio.sleep(0.01)
            assert await scheduler.run(SHOP, 999, lambda: "served") == "served"
            refused = await asyncio.gather(*greedy[1:], return_exceptions=True)
        finally:
            release.set()
        await asyncio.gather(greedy[0], second)
        return {error.document.code for error in refused}

    assert asyncio.run(drill()) == {"busy"}


def test_an_ipv6_subscriber_is_one_address():
    limit = RateLimit(1)
    with pytest.raises(Problem):
        for n in range(3):
            limit.charge(network_of(f"2001:db8::{n}"), 1)
    assert network_of("::ffff:192.0.2.1") == "192.0.2.1"


@pytest.mark.parametrize(
    "body",
    [
        dict.fromkeys(map(str, range(90_000)), 0),
        dict.fromkeys(map(str, range(9000)), 0),
        {"history": [dict.fromkeys("abcdefghij", 0)] * 1000},
    ],
    ids=["many values", "one object", "many objects"],
)
def test_a_body_of_unknown_keys_is_refused_before_validation(client, body):
    content = json.dumps(body, separators=(",", ":"))
    assert "far more" in client.post("/recommend", content=content).json()["detail"]


def test_the_largest_valid_request_and_a_chunked_one_pass(client):
    entry = {
        "item_id": "gid://shop/Product/1",
        "weight": 1,
        "timestamp": "2024-01-01T00:00:00+01:00",
    }
    many = [f"gid://shop/Product/{n}" for n in range(10_000)]
    body = {"history": [entry] * 1000, "candidates": many, "exclude_items": many}
    assert client.post("/recommend", json=body).status_code == 200
    assert len(ids(client.post("/recommend", content=iter([b'{"limit"', b": 3}"])).json())) == 3
    assert (
        client.post("/recommend", content=iter([b" " * 2**19] * 3)).json()["code"]
        == "body_too_large"
    )
    assert "too many" in client.get("/recommend?" + "&".join(f"a{n}=" for n in range(999))).text


@pytest.fixture
def connect(shop, monkeypatch):
    """Opens raw connections to the service, behind its own protocol."""
    shop.train()
    monkeypatch.setattr(protocol, "ARRIVAL_SECONDS", 1)
    app = create_app(Settings(home=shop.home, api_key=KEY))
    with serving(app, http=protocol.GuardedProtocol) as url, ExitStack() as stack:

        def connect(*parts):
            connection = stack.enter_context(
                socket.create_connection(("127.0.0.1", httpx.URL(url).port), 20)
            )
            for part in parts:
                connection.sendall(part)
            return connection

        yield connect


def reply(connection):
    with connection.makefile("rb") as file:
        return file.read()


POST = b"POST /recommend HTTP/1.1\r\nConnection: close\r\n"


def test_a_large_header_is_refused(connect):
    assert b"headers_too_large" in reply(connect(POST, b"Cookie: " + b"a" * 40_000))
    assert b" 200 " in reply(
        connect(POST, b"Cookie: " + b"a" * 30_000, b"\r\nContent-Length: 2\r\n\r\n{}")
    )


def test_endless_trailers_and_pipelines_end_the_connection(connect):
    with pytest.raises(OSError):
        connect(POST, b"Transfer-Encoding: chunked\r\n\r\n0\r\nX: ", *[b"a" * 2**20] * 60)
    with pytest.raises(OSError):
        connect(*[b"GET /recommend HTTP/1.1\r\n\r\n" * 9999] * 200)


def test_an_unfinished_request_times_out(connect):
    silent, head, body = connect(), connect(POST), connect(POST, b"Content-Length: 9\r\n\r\n{")
    assert reply(silent) == b""
    assert b"too_slow" in reply(head)
    assert b"too_slow" in reply(body)


def test_unfinished_bodies_share_a_limit_which_spares_other_requests(connect, monkeypatch):
    monkeypatch.setattr(protocol, "ARRIVAL_SECONDS", 20)
    monkeypatch.setattr(limits, "MOST_HELD_BYTES", 15_000)
    large = b"Content-Length: 10002\r\n\r\n" + b" " * 10_000
    connect(POST, large)
    eventually(lambda: b'"busy"' in reply(connect(POST + large + b"{}")))
    assert b" 200 " in reply(connect(POST + f"X-API-Key: {KEY}\r\n".encode() + large + b"{}"))
    assert b" 200 " in reply(connect(POST, b"Content-Length: 2\r\n\r\n{}"))


def test_idle_connections_make_room_for_new_ones(connect, monkeypatch):
    monkeypatch.setattr(protocol, "ARRIVAL_SECONDS", 60)
    monkeypatch.setattr(protocol, "MOST_CONNECTIONS", 1)
    idle = connect()
    assert b" 200 " in reply(connect(POST, b"Content-Length: 2\r\n\r\n{}"))
    assert reply(idle) == b""


def test_an_offer_to_upgrade_to_http2_keeps_the_body(connect):
    offer = b"Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AAMAAABk\r\n"
    answer = reply(connect(POST, offer, b'Content-Length: 12\r\n\r\n{"limit": 2}'))
    assert len(ids(json.loads(answer.partition(b"\r\n\r\n")[2]))) == 2


def test_a_users_backlog_is_bounded_on_disk_and_in_a_request(client, shop):
    token = token_for(client, ANN)
    for headers, name in ((WITH_KEY, "purchase"), (token, "view")):
        for batch in range(25):
            posted = [{"user_id": ANN, "item_id": f"{batch}-{n}", "event": name} for n in range(50)]
            client.post("/events", json={"events": posted}, headers=headers).raise_for_status()
    with Database(Settings(home=shop.home)) as database:
        store = events.Events(database, 1)
        stored = [row for rows in store.for_training(False) for row in rows]
        (read,) = store.later({stored[0].user_key}, 0).values()
    assert Counter(row.event for row in stored) == {"purchase": 1250, "view": 1000}
    assert (len(read), read[0][0]) == (1000, "24-49")


def test_the_fast_path_refuses_a_route_with_a_dependency():
    router = APIRouter()
    router.post("/recommend", dependencies=[Depends(lambda: None)])(recommend)
    with pytest.raises(TypeError, match="would skip"):
        FastPath(FastAPI(), router.routes[0])
