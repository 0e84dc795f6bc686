from collections import Counter

import pytest

from tests.servers import eventually
from tests.shops import WITH_KEY, ids


def recommend(client, **body):
    response = client.post("/recommend", json=body)
    assert response.status_code == 200, response.text
    return response.json()


def test_a_history_gets_its_own_aisle_without_seen_or_excluded_items(client):
    answer = recommend(client, history=["tea-0", "tea-1"], exclude_items=["tea-2"], limit=5)
    assert {item.split("-")[0] for item in ids(answer)} == {"tea"}
    everything = recommend(client, history=["tea-0", "tea-1"], exclude_items=["tea-2"], limit=99)
    assert len(ids(everything)) == 24
    assert not {"tea-0", "tea-1", "tea-2"} & set(ids(everything))


def test_a_repeat_counts_once_and_unknown_ids_are_listed(client):
    answer = recommend(client, history=["tea-0", "nope", 7, "tea-0"])
    assert answer["unknown_items"] == ["nope", "7"]
    assert answer["items"] == recommend(client, history=["tea-0"])["items"]


@pytest.mark.parametrize("history", [[], ["nope"]])
def test_without_a_usable_history_the_items_are_popular_and_say_so(client, shop, history):
    answer = recommend(client, history=history, limit=5)
    sales = Counter(row[1] for row in shop.rows)
    assert min(sales[item] for item in ids(answer)) >= sales.most_common(8)[-1][1]
    assert {item["source"] for item in answer["items"]} == {"popular"}


@pytest.mark.parametrize(
    ("content", "status", "message"),
    [
        ("{", 422, "Invalid JSON"),
        ('{"limit": 0}', 422, "limit"),
        ('{"history": "a"}', 422, "history"),
        ('{"history": [1.5]}', 422, "history.0"),
        ('{"histroy": []}', 422, "histroy"),
        ('{"history": [' + "1," * 1000 + "1]}", 422, "at most 1000"),
        (" " * 2**21, 413, "1 MiB"),
    ],
    ids=range(7),
)
def test_a_bad_request_gets_a_problem_document(client, content, status, message):
    response = client.post("/recommend", content=content)
    assert response.status_code == response.json()["status"] == status
    assert response.headers["content-type"] == "application/problem+json"
    assert message in response.json()["detail"]


def test_health_describes_the_model_and_no_path(client, shop):
    response = client.get("/health", headers=WITH_KEY)
    model = response.json()["model"]
    assert (model["kind"], model["items"], model["users"]) == ("cease", 27, 90)
    assert model["sample"] is False
    assert str(shop.home.parent) not in response.text


def test_the_service_waits_for_a_model_then_follows_each_new_one(shop):
    with shop.client() as client:
        assert client.get("/health").status_code == 503
        assert client.get("/health/live").status_code == 200
        assert client.post("/recommend", json={}).json()["code"] == "no_model"
        for _ in range(2):
            version = shop.train().manifest.version
            eventually(lambda v=version: v in client.post("/recommend", json={}).text)


def test_a_broken_version_leaves_the_current_model_serving(client, shop, caplog):
    version = recommend(client)["model_version"]
    (shop.home / "models/CURRENT").write_text('{"version": "missing"}')
    eventually(lambda: "damaged" in caplog.text)
    assert recommend(client)["model_version"] == version


def test_urls_give_what_bodies_do_and_only_they_may_be_cached(client):
    body = {
        "limit": 3,
        "offset": 1,
        "fields": ["title"],
        "explain": True,
        "exclude_items": ["tea-1"],
    }
    posted = client.post(
        "/recommend",
        json=body
        | {
            "history": ["tea-0"],
            "boosts": [{"filter": "item_id = 'tea-7'", "factor": 9}],
            "max_per": {"title": 1},
        },
    )
    given = body | {"boosts": "9:item_id = 'tea-7'", "max_per": "title:1"}
    got = client.get("/recommend", params=given | {"history": "tea-0"})
    of_item = client.get("/items/tea-0/similar", params=given | {"intent": "discover"})
    assert posted.json() == got.json() == of_item.json()
    assert got.headers["cache-control"] == "public, max-age=60"
    assert posted.headers["cache-control"] == "no-store"
    assert client.get("/recommend", headers=WITH_KEY).headers["cache-control"] == "no-store"


def test_a_batch_gives_each_request_its_answer_or_its_error(client):
    requests = [{"history": ["tea-0"]}, {"limit": 0}, {"filter": "("}] * 5
    results = client.post("/recommend/batch", json={"requests": requests}, headers=WITH_KEY).json()
    first, *failures = results["results"][-3:]
    assert first == recommend(client, history=["tea-0"])
    assert [f["error"]["code"] for f in failures] == ["invalid_request", "invalid_filter"]


@pytest.mark.parametrize("weight", ["NaN", "Infinity", "1e999"])
def test_a_weight_that_is_not_finite_is_refused(client, weight):
    content = f'{{"history": [{{"item_id": "tea-0", "weight": {weight}}}]}}'
    assert client.post("/recommend", content=content).status_code == 422


def test_lrec_refuses_to_explain(shop):
    shop.train("lrec")
    with shop.client() as client:
        assert client.post("/recommend", json={"explain": True}).json()["code"] == "cannot_explain"


def test_a_large_model_is_served_from_int16(shop, monkeypatch):
    def scores():
        with shop.client() as client:
            items = recommend(client, history=["tea-0", "bike-3"], limit=27, explain=True)["items"]
        assert items[0]["because"][0]["contribution"] > 0
        return {item["item_id"]: item["score"] for item in items}

    shop.train()
    expected = scores()
    monkeypatch.setattr("trainer.solvers.weights.INT16_FROM", 1)
    assert shop.train().scorer.matrix.dtype == "int16"
    assert scores() == pytest.approx(expected, abs=1e-5)
