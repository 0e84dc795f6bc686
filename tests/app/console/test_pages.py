import httpx
from fastapi import FastAPI
from fastapi.responses import HTMLResponse
from playwright.sync_api import expect

import easerve
from app.demo.traffic import add_traffic
from easerve.settings import Settings
from easerve.state.database import Database
from tests.servers import Nginx, Postgres, eventually, serving
from tests.services import Service
from tests.shops import WITH_KEY, ids
from trainer.pipeline import train
from trainer.sample import write_sample

VIEWS = (
    "overview",
    "try",
    "placements",
    "placements?name=home",
    "items",
    "quality",
    "data",
    "training",
)


def test_the_demo_has_a_model_to_plot_and_a_storefront_whose_orders_are_reported(
    shop, visit, page, tmp_path, phone
):
    train(write_sample(tmp_path / "sample"), Settings(home=shop.home))
    with Database(Settings(home=shop.home)) as database:
        add_traffic(easerve.load(shop.home), database)
    with shop.client(demo=True, visitors=True, public_fields="title,price") as client:

        def credited():
            return sum(
                one["orders"]
                for one in client.get("/reports", headers=WITH_KEY).json()["placements"]
            )

        before = credited()
        visit(client, "/shop/")
        page.get_by_label("Remember").check()
        page.locator("[part=card]").first.click()
        page.get_by_role("button", name="Add to basket").click()
        page.get_by_role("button", name="Check out").click()
        expect(page.get_by_text("For next time")).to_be_visible()
        eventually(lambda: credited() == before + 1)
        visit(client, "/#overview", unlocked=True)
        for text in ("Includes generated traffic", "personal is better", "This is the sample shop"):
            expect(page.get_by_text(text)).to_be_visible()
        expect(page.locator("main svg")).to_have_count(3)
        page.get_by_role("link", name="Is it good?").first.click()
        expect(
            page.get_by_text("of customers' next purchases as a bestseller list")
        ).to_be_visible()
        expect(page.get_by_text("NDCG@10 by history length")).to_be_hidden()
        page.get_by_text("Parameters and measurements").click()
        expect(page.locator("main svg")).to_have_count(3)
        for view in VIEWS:
            visit(client, f"/#{view}")
            expect(page.locator("main h2").first).to_be_visible()
            expect(page.get_by_text("Loading…")).to_have_count(0)
            assert page.evaluate("document.documentElement.scrollWidth") <= 360, view
        page.goto("about:blank")


def test_unmatched_products_and_skipped_rows_show_whole_on_a_phone(shop, visit, page, phone):
    shop.edit_products("book-", "novel-")
    shop.write_orders([*shop.rows, ("ann", "tea-1", "no date at all")])
    shop.train()
    with shop.client() as client:
        visit(client, "/#overview", unlocked=True)
        attention = page.get_by_role("list", name="Needs attention")
        expect(attention).to_contain_text("11 of the items file's 27 items match no order")
        attention.get_by_role("link", name="Your data").first.click()
        expect(page.get_by_role("list", name="Findings")).to_contain_text("8 item ids, with 33%")
        cells = page.get_by_role("table", name="Rows of orders.csv").get_by_role("cell")
        expect(cells.last).to_contain_text("362")
        assert all(c.bounding_box()["x"] + c.bounding_box()["width"] <= 360 for c in cells.all())


def test_a_placement_is_made_with_a_pin_put_on_a_page_and_experimented_on(
    client, visit, page, press
):
    visit(client, "/#placements", unlocked=True)
    page.get_by_role("link", name="New placement").click()
    page.get_by_label("Name").fill("front")
    page.get_by_label("Filter").fill("aisle = 'tea'")
    page.get_by_label("Items", exact=True).fill("3")
    page.get_by_text("Pins", exact=True).click()
    page.get_by_label("Search for an item to pin").fill("book no. 5")
    page.get_by_role("button", name="The book no. 5").click()
    page.get_by_label("Position").fill("2")
    preview = page.get_by_role("list", name="Preview").get_by_role("listitem")
    expect(preview).to_contain_text(["The tea", "Pinned", "The tea"])
    assert client.get("/placements", headers=WITH_KEY).json()["placements"] == []
    titles = preview.locator("strong").all_text_contents()
    press("Save")
    html = page.locator("pre").text_content()
    site = FastAPI()
    site.get("/", response_class=HTMLResponse)(lambda: html)
    with serving(site) as origin:
        visit(origin, "/")
        expect(page.locator("[part=title]")).to_have_text(titles)

    visit(client, "/#placements?name=front")
    page.get_by_label("The other half see").select_option("popular")
    press("Start")
    expect(page.get_by_text("It is too early")).to_be_visible()
    press("Stop and use popular")
    press("Stop it")
    expect(page.get_by_label("Intent")).to_have_value("popular")
    assert client.get("/experiments/front-1", headers=WITH_KEY).json()["stopped_at"]


def test_editing_a_placement_keeps_every_option_that_was_not_touched(client, visit, page, press):
    saved = {
        "include_seen": True,
        "variety": 0.3,
        "fields": ["price"],
        "max_per": {"aisle": 2},
        "boosts": [{"filter": "price < 7", "factor": 2.0}],
        "pins": [{"item_id": "tea-1", "position": 3, "until": "2099-01-01T12:30:00Z"}],
    }
    client.put("/placements/home", json=saved, headers=WITH_KEY)
    visit(client, "/#placements?name=home", unlocked=True)
    page.get_by_label("Items", exact=True).fill("4")
    press("Save")
    expect(page.get_by_text("Saved home.")).to_be_visible()
    stored = client.get("/placements/home", headers=WITH_KEY).json()
    assert stored == saved | {"name": "home", "limit": 4}


def test_behind_the_shipped_proxy_with_two_replicas(shop, visit, page, press, monkeypatch):
    with Postgres() as postgres:
        monkeypatch.setenv("EASERVE_DATABASE_URL", postgres.url)
        first = shop.train().manifest.version
        shop.train()
        with (
            Service(shop.home, root_path="/recs") as one,
            Service(shop.home, root_path="/recs") as other,
            Nginx(one.port, other.port) as proxy,
        ):

            def everywhere(condition):
                eventually(lambda: all(condition(replica) for replica in (one, other)))

            def offers(replica):
                return "tea-1" in ids(httpx.get(f"{replica.url}/search?q=tea").json())

            for replica in (one, other, other):
                httpx.post(f"{replica.url}/recommend", json={})
            visit(proxy.url, "/#overview", unlocked=True)
            expect(page.locator("dt:text-is('Requests today') + dd")).to_have_text("3")
            visit(proxy.url, "/#items?q=tea+no.+1")
            press("Hide The tea no. 1")
            expect(page.get_by_role("list", name="Items")).to_contain_text("Hidden")
            everywhere(lambda replica: not offers(replica))
            page.reload()
            press("Unhide The tea no. 1")
            everywhere(offers)
            visit(proxy.url, "/#placements?new")
            page.get_by_label("Name").fill("home")
            press("Save")
            expect(page.locator("pre")).to_contain_text(f'src="{proxy.url}/widget.js"')
            visit(proxy.url, "/#training")
            page.get_by_role("button", name="Roll back to").click()
            press("Roll back")
            everywhere(lambda replica: replica.version() == first)
            other.stop()
            visit(proxy.url, "/#try?history=tea-0")
            expect(page.get_by_text("Because of The tea no. 0").first).to_be_visible()
            visit(proxy.url, "/docs")
            page.locator("#operations-health-live").click()
            press("Try it out")
            with page.expect_response(f"{proxy.url}/health/live") as sent:
                press("Execute")
            assert sent.value.ok
