"""The catalogue has a life of its own: loads, undoing them, and rollbacks of the model."""

import pytest

import easerve
from tests.app.test_items import VARIANTS, item, listed, patch, retrain
from tests.servers import eventually
from tests.shops import WITH_KEY, Interrupting, ids, write_csv


def price(shop, item_id="tea-0"):
    answer = easerve.load(shop.home).recommend(candidates=[item_id], fields=["price"])
    return answer["items"][0]["fields"]["price"] if answer["items"] else None


def test_a_rollback_keeps_todays_items_and_prices(client, shop):
    first = client.get("/health").json()["model"]["version"]
    shop.edit_products("tea,5.5,", "tea,8,")
    shop.edit_products("bike-0,", "bike-new,")
    retrain(shop, client)
    client.post("/models/rollback", headers=WITH_KEY)
    eventually(lambda: first in client.get("/health").text)
    assert item(client, "tea-0")["fields"]["price"] == price(shop) == 8
    assert "bike-0" not in listed(client)
    assert "bike-new" in listed(client, history=["bike-1"], limit=9)


def test_a_load_is_served_without_training_and_can_be_undone_with_its_edits(client, shop):
    version = client.get("/health").json()["model"]["version"]
    patch(client, "tea-0", fields={"price": 99})
    patch(client, "tea-1", fields={"price": 98})
    shop.edit_products("tea,5.5,", "tea,8,")
    shop.edit_products("bike-0,", "bike-new,")
    assert not shop.command("items", "load", shop.products)
    eventually(lambda: item(client, "tea-0")["fields"]["price"] == 8)
    assert item(client, "tea-1")["fields"]["price"] == 98
    assert "bike-0" not in listed(client)
    assert {i.split("-")[0] for i in listed(client, history=["bike-new"], limit=3)} == {"bike"}
    assert client.get("/health").json()["model"]["version"] == version

    assert not shop.command("items", "undo")
    eventually(lambda: item(client, "tea-0")["fields"]["price"] == 99)
    assert eventually(lambda: "bike-0" in listed(client) and "bike-new" not in listed(client))
    assert "no load to undo" in shop.command("items", "undo")


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda text: "\n".join(text.splitlines()[:9]), "shrank from 27 to 8"),
        (
            lambda text: text.replace("-", "_"),
            "Only 0% of past orders are of items in products.csv",
        ),
    ],
    ids=["cut short", "other ids"],
)
def test_a_broken_file_is_rejected_unless_it_is_forced(shop, capsys, damage, reason):
    shop.train()
    shop.products.write_text(damage(shop.products.read_text()))
    assert shop.command("items", "load", shop.products) == 3
    assert reason in capsys.readouterr().err
    assert price(shop, "book-0") == 5.5
    assert not shop.command("items", "load", shop.products, "--force")
    assert price(shop, "book-0") is None


def test_training_goes_on_with_the_file_that_was_loaded_and_its_options(shop, tmp_path):
    shop.train()
    newer = tmp_path / "newer.csv"
    newer.write_text(shop.products.read_text().replace("price", "Preis").replace("5.5", "8"))
    assert not shop.command("items", "load", newer, "--item-column", "price=Preis")
    newer.write_text(newer.read_text().replace("tea,8,", "tea,9,"))
    shop.retrain()
    assert price(shop) == 9
    shop.train(items=False)
    assert price(shop) == 9
    assert not shop.command("train", shop.orders, "--items", "none", "--force")
    assert "price" not in easerve.load(shop.home).catalogue.names(None)


def test_a_load_keeps_prices_from_the_orders_and_what_the_recipe_excludes(shop):
    write_csv(
        shop.orders, [("user_id", "item_id", "price"), *((u, i, 3.5) for u, i, _ in shop.rows)]
    )
    assert not shop.command("train", shop.orders, "--exclude-item", "tea-1")
    shop.edit_products("price", "weight")
    assert not shop.command("items", "load", shop.products)
    assert (price(shop), price(shop, "tea-1")) == (3.5, None)
    assert ids(easerve.load(shop.home).recommend(history=["bike-0"]))[0].startswith("bike")


def test_a_variants_edit_yields_to_that_variants_stock_alone(shop):
    shop.products.write_text(VARIANTS)
    shop.train("ease")
    with shop.client() as client:
        patch(client, "tea-0", fields={"stock": 0})
        shop.edit_products("tea-1,4", "tea-1,0")
        shop.command("items", "load", shop.products, "--force")
        eventually(lambda: not item(client, "shirt")["available"])
        shop.edit_products("tea-0,2", "tea-0,5")
        shop.command("items", "load", shop.products)
        eventually(lambda: item(client, "shirt")["fields"]["stock"] == 5)


def test_a_hidden_item_stays_hidden_when_it_becomes_a_variant(shop):
    shop.train("ease", items=False)
    with shop.client() as client:
        patch(client, "tea-2", hidden=True)
        shop.products.write_text(VARIANTS)
        shop.command("items", "load", shop.products, "--force")
        eventually(lambda: listed(client) == ["shirt"])


def test_what_is_loaded_or_edited_during_a_job_outlasts_it(client, shop):
    def meanwhile():
        patch(client, "tea-1", fields={"price": 99})

    shop.edit_products("tea,6.5,", "tea,7,")
    shop.retrain(progress=Interrupting("Fitting", meanwhile))
    assert price(shop, "tea-1") == 99

    def load():
        shop.edit_products("tea,5.5,", "tea,8,")
        shop.command("items", "load", shop.products)

    shop.retrain(progress=Interrupting("Fitting", load))
    assert price(shop) == 8
