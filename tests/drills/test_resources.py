"""Memory and latency over time, on a generated catalogue."""

import asyncio
import json
import subprocess
import time

import httpx
import numpy as np
import psutil
import pytest

from benchmarks.generated import Shape, pairs
from benchmarks.harness import load
from benchmarks.serving import requests
from tests.drills.load import FULL
from tests.servers import EASERVE, eventually, program, running
from tests.services import Service
from tests.shops import WITH_KEY


@pytest.fixture
def model(shop):
    items = 12_000 if FULL else 1500
    users, picks = pairs(Shape(4 * items, items, 100 * items, 0.8, 50, 20))
    shop.write_orders(zip(users.tolist(), picks.tolist(), range(len(users)), strict=True))
    return shop.train("ease", items=False, solver="exact", l2=100)


def test_four_workers_hold_one_copy_of_the_weights(shop, model):
    def mapped():
        maps = (
            m
            for child in psutil.Process(service.process.pid).children()
            for m in child.memory_maps()
        )
        found = [m for m in maps if m.path.endswith("matrix.npy")]
        return len(found) == 4 and found

    with Service(shop.home, workers=4) as service:
        eventually(mapped)
        for body in requests(model, 60, 300):
            httpx.post(f"{service.url}/recommend", json=body)
        resident, shares = (sum(getattr(m, kind) for m in mapped()) for kind in ("rss", "pss"))
    size = model.scorer.matrix.nbytes
    print(
        f"\nS: {size / 1e6:.0f} MB. "
        f"Four workers map {resident / 1e6:.0f} MB and hold {shares / 1e6:.0f} MB"
    )
    assert size / 2 < resident
    assert shares < 1.01 * size


def test_memory_stays_flat_at_full_load(shop, model, redis):
    program("wrk")
    bodies, sizes = requests(model, 300_000 if FULL else 20_000), []
    options = {} if FULL else {"cache_megabytes": 1}
    with Service(shop.home, redis_url=redis.url, **options) as service:
        subprocess.run(
            [
                "redis-cli",
                "-p",
                str(redis.port),
                "config",
                "set",
                "maxmemory",
                "64mb",
                "maxmemory-policy",
                "allkeys-lru",
            ],
            check=True,
        )
        for _ in range(10 if FULL else 3):
            load(f"{service.url}/recommend", bodies, seconds=60 if FULL else 1)
            memory = psutil.Process(service.process.pid).memory_info()
            sizes.append((memory.rss - memory.shared) / 1e6)
    print("\nPrivate MB after each period:", *(f"{size:.0f}" for size in sizes))
    assert max(sizes[1:]) < 1.05 * sizes[1]


def test_requests_are_served_while_a_retrain_runs(shop, model):
    async def steady(port, bodies, is_done):
        """500 a second over 16 connections. A request's wait counts from when it was due."""

        async def connection(first):
            reader, writer = await asyncio.open_connection("127.0.0.1", port)
            for number in range(first, len(bodies), 16):
                due, body = start + number / 500, json.dumps(bodies[number]).encode()
                await asyncio.sleep(due - time.perf_counter())
                writer.write(
                    b"POST /recommend HTTP/1.1\r\ncontent-length: %d\r\n\r\n%b" % (len(body), body)
                )
                assert (await reader.readuntil(b"}]}")).startswith(b"HTTP/1.1 200")
                waits.append(time.perf_counter() - due)
                if is_done():
                    break
            writer.close()

        start = time.perf_counter()
        await asyncio.gather(*map(connection, range(16)))

    waits, pointer, bodies = [], shop.home / "models/CURRENT", requests(model, 60_000)
    with Service(shop.home) as service, running(*EASERVE, "worker", "--home", shop.home):
        httpx.post(f"{service.url}/retrain", headers=WITH_KEY)
        asyncio.run(
            steady(
                service.port,
                bodies,
                lambda: f':"{model.manifest.version}' not in pointer.read_text(),
            )
        )
        eventually(lambda: service.version() != model.manifest.version)
    p99 = 1000 * np.percentile(waits, 99)
    print(f"\np99 over {len(waits):,} requests during a retrain: {p99:.1f} ms")
