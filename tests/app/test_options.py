"""Random mixes of every option, against a naive ranker."""

from collections import Counter

import numpy as np
import pytest

from tests.matrices import matrix_of
from tests.shops import WITH_KEY, ids

FILTERS = {
    "price < 9": lambda item: item["price"] < 9,
    "aisle = 'tea' or price >= 12": lambda item: item["aisle"] == "tea" or item["price"] >= 12,
    "not aisle in ('bike', 'tea')": lambda item: item["aisle"] == "book",
    "aisle != 'book' and price != 5.5": lambda item: item["aisle"] != "book" and item["price"] > 6,
}


def random_request(random, item_ids):
    def some(most):
        return random.choice(item_ids, random.integers(most + 1), replace=False).tolist()

    filters = list(FILTERS)
    options = {
        "exclude_items": some(4),
        "candidates": some(20),
        "include_seen": True,
        "ordered": False,
        "offset": int(random.integers(6)),
        "filter": str(random.choice(filters)),
        "boosts": [
            {"filter": f, "factor": random.uniform(0.2, 5)} for f in filters[random.integers(4) :]
        ],
        "max_per": {"aisle": int(random.integers(1, 5)), "price": int(random.integers(1, 4))},
    }
    request = {name: value for name, value in options.items() if random.random() < 0.4}
    history = [{"item_id": item_id, "weight": random.uniform(-1, 2)} for item_id in some(5)]
    return request | {"history": history, "limit": int(random.integers(1, 20)), "explain": True}


def naive(request, items, matrix, popularity, hidden):
    """Each listed id, its score, and each history item's share of it."""
    numbers = {item["item_id"]: number for number, item in enumerate(items)}
    history, rows = request["history"], []
    for number, item in enumerate(items):
        shares = {}
        for back, entry in enumerate(reversed(history)):
            decay = 1 / (1 + back) if request.get("ordered", True) else 1
            shares[entry["item_id"]] = (
                entry["weight"] * decay * matrix[numbers[entry["item_id"]], number]
            )
        factor = np.prod(
            [b["factor"] for b in request.get("boosts", []) if FILTERS[b["filter"]](item)]
        )
        shares = {i: share * factor ** np.sign(sum(shares.values())) for i, share in shares.items()}
        score, item_id = sum(shares.values()), item["item_id"]
        if (
            item_id not in (hidden, *request.get("exclude_items", []))
            and item_id in request.get("candidates", numbers)
            and (item_id not in shares or request.get("include_seen"))
            and FILTERS.get(request.get("filter"), bool)(item)
        ):
            fallback = (-popularity[number] * factor, -factor) if score == 0 else (0, 0)
            rows.append(((-score, *fallback, number), item, shares))
    listed, taken = [], Counter()
    for (score, *_), item, shares in sorted(rows, key=lambda row: row[0]):
        caps = {(name, item[name]): most for name, most in request.get("max_per", {}).items()}
        if all(taken[group] < most for group, most in caps.items()):
            taken.update(list(caps))
            listed.append((item["item_id"], -score, shares))
    return listed[request.get("offset", 0) :][: request["limit"]]


@pytest.mark.parametrize("solver", ["exact", "blocks"])
@pytest.mark.parametrize("megabytes", [0, 8], ids=["cache off", "cache on"])
def test_any_mix_of_options_gives_the_naive_list(shop, solver, megabytes):
    model = shop.train("auto", solver=solver, history_decay=1, tag_weight=0, sequence=0.1)
    items, random = model.catalogue.table.to_pylist(), np.random.default_rng(0)
    matrix = matrix_of(model.scorer, len(items))
    requests = [random_request(random, model.catalogue.ids) for _ in range(150)]
    with shop.client(cache_megabytes=megabytes) as client:
        client.patch("/items/tea-2", json={"hidden": True}, headers=WITH_KEY)
        for request in requests * 2:
            response = client.post("/recommend", json=request, headers=WITH_KEY)
            expected = naive(request, items, matrix, model.popularity, "tea-2")
            assert ids(response.json()) == [item_id for item_id, *_ in expected], request
            for item, (_, score, shares) in zip(response.json()["items"], expected, strict=True):
                assert item["score"] == pytest.approx(score, abs=1e-5)
                assert item["source"] == ("model" if score else "popular")
                reasons = Counter({i: s for i, s in shares.items() if s > 0 and i != "tea-2"})
                because = {reason["item_id"]: reason["contribution"] for reason in item["because"]}
                assert because == pytest.approx(dict(reasons.most_common(3)), abs=1e-5)
        assert response.headers["x-cache"] == ("hit" if megabytes else "miss")
