from concurrent.futures import ThreadPoolExecutor

import redis as redis_client

from tests.servers import eventually, free_port


def ask(client, item="tea-0", **options):
    return client.post("/recommend", json={"history": [item], **options})


def cache_status(client):
    return client.get("/health").json()["cache"]["status"]


def test_without_redis_the_process_caches(shop):
    shop.train()
    with shop.client() as client:
        first, second, other = ask(client), ask(client), ask(client, limit=3)
    assert [r.headers["x-cache"] for r in (first, second, other)] == ["miss", "hit", "miss"]
    assert first.content == second.content


def test_processes_share_expiring_answers_through_redis(shop, redis):
    shop.train()
    items = [f"{aisle}-{n}" for aisle in ("tea", "bike") for n in range(8)]
    with redis_client.from_url(redis.url) as store:
        with shop.client(redis_url=redis.url) as client:
            expected = [ask(client, item).content for item in items]
            eventually(lambda: store.dbsize() == len(items) + 1)
        assert all(store.ttl(key) > 0 for key in store.scan_iter())
    with shop.client(redis_url=redis.url) as client, ThreadPoolExecutor(4) as pool:
        responses = list(pool.map(lambda item: ask(client, item), items))
    assert [response.content for response in responses] == expected
    assert responses[0].headers["x-cache"] == "hit"


def test_answers_go_on_while_redis_is_frozen_or_dead_and_it_is_used_again_after(shop, redis):
    shop.train()
    with shop.client(redis_url=redis.url) as client:
        redis.freeze()
        assert ask(client, "tea-1").status_code == 200
        assert cache_status(client) == "unavailable"
        redis.kill()
        assert ask(client, "tea-2").status_code == 200
        redis.start()
        eventually(lambda: cache_status(client) == "ok")
        limits = iter(range(1, 500))
        with redis_client.from_url(redis.url) as store:
            eventually(lambda: ask(client, limit=next(limits)) and store.dbsize() > 1)


def test_the_service_starts_without_its_redis(shop):
    shop.train()
    with shop.client(redis_url=f"redis://127.0.0.1:{free_port()}") as client:
        assert ask(client).status_code == client.get("/health").status_code == 200
