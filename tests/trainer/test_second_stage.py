"""A generated grocery: customers rebuy at their own intervals, and buy what they have carted."""

import json
import subprocess
import sys
from dataclasses import replace
from datetime import UTC, datetime
from itertools import pairwise

import numpy as np
import pyarrow.parquet as pq
import pytest

import easerve
from easerve import cli
from easerve.catalogue.edits import Edit
from easerve.errors import RequestError
from easerve.settings import Settings
from tests.shops import WITH_KEY, Shop, ids, write_csv
from trainer.dataset.loading import load_dataset
from trainer.evaluate.next_orders import next_orders
from trainer.pipeline import train
from trainer.recipe import Reading
from trainer.release.gate import objections

DAY, END = 86400, 1_750_000_000
INTENTS = ("discover", "next", "again", "popular")


def grocery(folder, customers=900):
    shop, random, rows = Shop(folder), np.random.default_rng(0), []
    for user in range(customers):
        aisle, name = 40 * random.integers(8), f"user{user}"
        for staple in aisle + random.choice(10, 3, replace=False):
            gap = random.uniform(15, 60)
            days = np.arange(random.uniform(0, gap), 300, gap)
            rows += [(name, f"i{staple}", "purchase", END - round(day * DAY)) for day in days]
        for item in aisle + 10 + random.choice(30, 9, replace=False):
            moment, is_bought = END - random.integers(300 * DAY), random.random() < 0.5
            rows.append((name, f"i{item}", "add_to_cart" if is_bought else "view", moment - 900))
            rows += [(name, f"i{item}", "purchase", moment)] * is_bought
    write_csv(shop.orders, [("user_id", "item_id", "event", "timestamp"), *rows])
    products = [(f"i{n}", f"aisle{n // 40}", f"brand{n % 7}", n) for n in range(320)]
    write_csv(shop.products, [("item_id", "aisle", "brand", "price"), *products])
    shop.rows = rows
    return shop


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    shop = grocery(tmp_path_factory.mktemp("grocery"))
    train(shop.recipe("auto"), Settings(home=shop.home))
    return shop, easerve.load(shop.home)


def entry(item, days_ago, event="purchase"):
    moment = datetime.fromtimestamp(END - days_ago * DAY, UTC)
    return {"item_id": item, "timestamp": moment.isoformat(), "event": event}


HISTORY = [
    *(entry("i1", days) for days in (83, 62, 41, 20)),
    *(entry("i2", days) for days in (102, 52, 2)),
    entry("i15", 30),
    entry("i16", 9, "view"),
]


def test_trees_are_taken_where_they_beat_the_plain_rule(trained):
    manifest = trained[1].manifest
    assert manifest.second_stage.items() >= {"next": "next", "again": "next"}.items()
    report = manifest.intents["next"]
    rivals = [report["without_trees"], *report["baselines"].values()]
    assert len(rivals) == 3
    assert all(report["model"]["mean"] > 1.1 * rival["mean"] for rival in rivals)


def test_trees_are_not_taken_on_noise_or_for_a_papers_model(tmp_path, trained):
    shop, random = Shop(tmp_path), np.random.default_rng(0)
    shop.write_orders(
        [(user, item, END) for user in range(1500) for item in random.choice(60, 6, replace=False)]
    )
    manifest = shop.train("auto", items=False).manifest
    assert manifest.intents
    assert not manifest.second_stage
    manifest = train(trained[0].recipe("ease"), Settings(home=tmp_path / "paper"))
    assert manifest.intents.keys() == set(INTENTS)
    assert not manifest.second_stage


def test_what_is_due_comes_first_and_a_fresh_cart_before_that(trained):
    model = trained[1]
    assert ids(model.recommend(history=HISTORY, intent="again")) == ["i1", "i2", "i15"]
    assert ids(model.recommend(history=HISTORY, intent="next"))[0] == "i1"
    carted = [*HISTORY, entry("i17", 0, "add_to_cart")]
    assert ids(model.recommend(history=carted, intent="next"))[0] == "i17"
    returned = [*HISTORY, entry("i1", 1, "refund")]
    for intent in ("next", "again"):
        assert "i1" not in ids(model.recommend(history=returned, intent=intent, limit=500))


def test_the_reasons_are_data_and_a_sentence(trained):
    answer = trained[1].recommend(history=HISTORY, intent="next", explain=True, limit=320)
    reasons = {item["item_id"]: item["reasons"] for item in answer["items"]}
    assert reasons["i1"] == [
        {
            "event": "purchase",
            "times": 4,
            "days_since": pytest.approx(20, abs=0.1),
            "every_days": 21,
            "text": "Bought 4 times, usually every 3 weeks",
        }
    ]
    assert [reason["text"] for reason in reasons["i16"]] == ["Viewed once"]
    assert reasons["i17"] == []


def test_an_event_without_a_meaning_is_refused(trained):
    with pytest.raises(RequestError, match="'veiw' has no meaning"):
        trained[1].recommend(history=[entry("i1", 0, "veiw")])


@pytest.mark.parametrize("intent", INTENTS)
@pytest.mark.parametrize(
    "history", [HISTORY, ["i1", "i2", "i1"], [], [{"item_id": "i1", "weight": -1}]]
)
def test_every_page_is_cut_from_one_order(trained, intent, history):
    def page(**options):
        return trained[1].recommend(history=history, intent=intent, **options)["items"]

    whole, seen = page(limit=500), {e if isinstance(e, str) else e["item_id"] for e in history}
    listed = [item["item_id"] for item in whole]
    assert len(set(listed)) == len(listed)
    if intent in ("discover", "popular"):
        assert len(listed) == 320 - len(seen)
    assert all(a["score"] >= b["score"] for a, b in pairwise(whole))
    assert [item for offset in range(0, 320, 7) for item in page(limit=7, offset=offset)] == whole
    assert page(filter="price >= 30") == [i for i in whole if int(i["item_id"][1:]) >= 30][:10]
    assert page(exclude_items=listed[:3]) == whole[3:13]
    assert page(candidates=listed[::40]) == whole[::40]
    brands = [int(item[1:]) % 7 for item in listed]
    firsts = [item for n, item in enumerate(whole) if brands[n] not in brands[:n]]
    assert page(max_per={"brand": 1}) == firsts
    for item in [item for item in whole if item["score"] > 0][-1:]:
        boost = {"filter": f"item_id = '{item['item_id']}'", "factor": 1000}
        boosted = page(boosts=[boost], limit=500)
        assert item | {"score": pytest.approx(1000 * item["score"])} in boosted
        assert page(boosts=[boost]) == boosted[:10]


def test_an_item_that_is_newer_than_the_trees_takes_part(trained):
    fields = {"title": ("New", 0), "aisle": ("aisle0", 0), "brand": ("brand1", 0)}
    model = trained[1].edited({"new": Edit(added=True, fields=fields)}, "1")
    listed = ids(model.recommend(history=["i20", "i21"], intent="next", limit=321))
    assert listed.index("new") < min(listed.index(f"i{n}") for n in range(50, 80))
    assert ids(model.recommend(history=["new", "new"], intent="again")) == ["new"]


@pytest.mark.parametrize("intent", INTENTS)
def test_a_file_a_user_id_and_a_history_give_one_list(trained, intent, tmp_path):
    shop, model = trained
    out = tmp_path / "lists.parquet"
    assert not shop.command("recommend", shop.orders, "--intent", intent, "--out", out)
    rows = [row for row in pq.read_table(out).to_pylist() if row["user_id"] == "user7"]
    history = [entry(i, (END - t) / DAY, e) for user, i, e, t in shop.rows if user == "user7"]
    assert [row["item_id"] for row in rows] == ids(model.recommend(history=history, intent=intent))
    with shop.client() as client:
        answer = client.get(f"/recommend?user_id=user7&intent={intent}", headers=WITH_KEY).json()
    assert ids(answer) == [row["item_id"] for row in rows]


def test_a_posted_cart_counts_at_once_and_a_resent_purchase_once(trained):
    with trained[0].client() as client:

        def post(event):
            events = [{"user_id": "user8", "item_id": "i319", "event": event}]
            client.post("/events", json={"events": events}, headers=WITH_KEY).raise_for_status()

        def listed(intent):
            request = {"user_id": "user8", "intent": intent, "explain": True, "limit": 50}
            return client.post("/recommend", json=request, headers=WITH_KEY).json()["items"]

        post("add_to_cart")
        assert "i319" in ids({"items": listed("next")[:4]})  # beside three overdue staples
        assert "i319" not in ids({"items": listed("again")})
        post("purchase")
        post("purchase")
        (item,) = (item for item in listed("again") if item["item_id"] == "i319")
    assert [reason["text"] for reason in item["reasons"]] == ["Bought once", "Put in the cart once"]


@pytest.mark.parametrize(
    ("hours", "repeats"), [([5], 0), ([-9], 0), ([2, 7], 1), ([-1, 1], 1), ([30], 1)]
)
def test_a_purchase_that_was_posted_and_exported_counts_once(shop, hours, repeats):
    shop.train()
    user, item, time = shop.rows[0]
    moments = (datetime.fromtimestamp(time + 3600 * later, UTC).isoformat() for later in hours)
    events = [{"user_id": user, "item_id": item, "timestamp": moment} for moment in moments]
    with shop.client() as client:
        client.post("/events", json={"events": events}, headers=WITH_KEY).raise_for_status()
    assert len(shop.train().version.log.items) == len(shop.rows) + repeats


@pytest.mark.parametrize("method", ["time", "last", "random"])
def test_nothing_that_is_held_out_is_learned_from_or_in_the_history(trained, method):
    data = load_dataset(trained[0].orders, Reading())
    split = next_orders(data, method, 0, 500)
    held_out, users = split.held_out, split.users[split.held_out.owners]
    events = set(
        zip(split.train.log.owners, split.train.log.items, split.train.log.times, strict=True)
    )
    assert len(split.histories) == 500
    assert not events & set(zip(users, held_out.items, held_out.times, strict=True))
    assert (held_out.kinds == 0).all()
    if method != "random":
        earlier = data.log.take(split.users)
        earlier = earlier.where(earlier.times < held_out.times[held_out.offsets[earlier.owners]])
        assert (split.histories.log.lengths <= earlier.lengths).all()


def test_evaluate_counts_repeats_and_reports_them_apart(trained, tmp_path, monkeypatch):
    words = ["evaluate", trained[0].orders, "--intent", "next", "--json", tmp_path / "out.json"]
    monkeypatch.setattr("sys.argv", ["easerve", *map(str, words)])
    with pytest.raises(SystemExit, match="0"):
        cli.main()
    models = json.loads((tmp_path / "out.json").read_text())["models"]
    frequent, ease = models["their most frequent"], models["ease"]
    assert frequent["repeats"]["mean"] > 0.5 > frequent["new_items"]["mean"]
    assert (
        ease["accuracy"]["ndcg@10"]["mean"]
        > 5 * models["popularity"]["accuracy"]["ndcg@10"]["mean"]
    )


NO_LATER_COMPILING = """
import gc, sys, numba, easerve
from easerve.recommend.request import RecommendRequest

def compiled():
    kernels = (k for k in gc.get_objects() if type(k) is numba.core.registry.CPUDispatcher)
    return {k.__name__ + str(s) for k in kernels if "easerve" in k.__module__ for s in k.signatures}

model = easerve.load(sys.argv[1])
model.warm_up()
before = compiled()
for intent in model.pipelines:
    for options in ({}, {"max_per": {"brand": 1}}, {"limit": 300, "explain": True}):
        for activity in (None, *(model.activity_of(3, [("i1", "view", 2e9)] * n) for n in (0, 1))):
            for history in ([], ["i1", "i2"], ["i1", "i1", {"item_id": "i3", "weight": -1}]):
                request = RecommendRequest(intent=intent, history=history, **options)
                model.answer(model.resolve(request, activity))
print(sorted(compiled() - before))
"""


def test_no_request_waits_for_a_kernel_to_compile(trained):
    command = [sys.executable, "-c", NO_LATER_COMPILING, trained[0].home]
    assert subprocess.run(command, capture_output=True, text=True).stdout == "[]\n"


def test_a_retrain_keeps_the_trees_and_checks_the_new_weights(tmp_path, monkeypatch):
    monkeypatch.setattr("trainer.tune.change.CHECK_AFTER", -1)
    shop = grocery(tmp_path, 400)
    before = shop.train("auto")
    report = shop.retrain().intents["next"]
    assert report["model"] == before.manifest.intents["next"]["model"]
    assert 0 < report["recheck"]["model"]["mean"] < report["model"]["mean"]
    request = {"history": HISTORY, "intent": "next"}
    assert (
        easerve.load(shop.home).recommend(**request)["items"]
        == before.recommend(**request)["items"]
    )


@pytest.mark.parametrize("intent", ["discover", "next", "again"])
def test_the_gate_watches_every_intent(trained, intent):
    live = trained[1].version
    intents = json.loads(json.dumps(live.manifest.intents))
    (intents[intent]["without_trees"] or intents[intent]["model"])["mean"] /= 3
    worse = replace(live, manifest=live.manifest.model_copy(update={"intents": intents}))
    assert not objections(live, live)
    (reason,) = objections(worse, live)
    assert f"`{intent}`" in reason
