"""The console in headless Chromium."""

import pytest
from playwright.sync_api import expect

import easerve
from app.demo.traffic import add_traffic
from easerve.settings import Settings
from easerve.state.database import Database
from tests.servers import EASERVE, eventually, running
from tests.shops import KEY, WITH_KEY, ids
from trainer.pipeline import train
from trainer.sample import write_sample

expect.set_options(timeout=60_000)
PICTURE = "/static/icon.svg"


@pytest.fixture
def visit(page):
    """Opens a page. No request may leave its origin, and its console must stay clean."""
    origins, urls, errors = [], [], []
    page.on("request", lambda request: urls.append(request.url))
    page.on("pageerror", errors.append)
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))

    def visit(client, path):
        origins.append(str(client.base_url))
        page.goto(f"{client.base_url}{path}")
        return errors

    yield visit
    page.goto("about:blank")
    assert [url for url in urls if not url.startswith((*origins, "data:"))] == []
    assert errors == []


def test_search_finds_available_items_by_public_words_only(client, shop):
    def found(client, q):
        return ids(client.get("/search", params={"q": q, "limit": 50}).json())

    client.patch("/items/tea-2", json={"hidden": True}, headers=WITH_KEY)
    assert sorted(found(client, "NO. 2")) == ["bike-2", "book-2"]
    assert found(client, "%") == []
    assert client.get("/search").json()["fields"] == ["item_id", "title"]
    with shop.client(public_fields="") as closed:
        assert (found(closed, "no."), found(closed, "tea-1")) == ([], ["tea-1"])


def test_a_history_built_by_keyboard_gets_explained_results(visit, client, page):
    errors = visit(client, "/")
    recommended = page.get_by_role("list", name="Recommendations")
    expect(recommended.get_by_text("Popular")).to_have_count(8)
    page.get_by_label("Search the catalogue").fill("bike no. 3")
    expect(page.get_by_role("list", name="Catalogue").get_by_role("button")).to_have_count(1)
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(recommended.get_by_role("button").first).to_contain_text(
        "Because you liked The bike no. 3"
    )
    page.get_by_text("The same request, as code").click()
    expect(page.locator("pre").first).to_contain_text('"history":["bike-3"]')
    page.get_by_label("Filter").fill("price < 5")
    expect(page.get_by_role("alert")).to_contain_text("no field 'price'")
    assert "422" in errors.pop()  # the browser logs every refused request


def test_item_text_stays_text_and_pictures_show(visit, client, page):
    title = "<script>alert(1)</script><img src=x>"
    client.patch(
        "/items/tea-0", json={"fields": {"title": title, "image": PICTURE}}, headers=WITH_KEY
    )
    visit(client, f"/#key={KEY}")
    page.get_by_role("list", name="Catalogue").get_by_text(title).click()
    expect(page.get_by_text(f"Because you liked {title}").first).to_be_visible()
    assert [image.get_attribute("src") for image in page.locator("main img").all()] == [PICTURE]
    assert KEY not in page.url


def test_the_demo_has_a_model_to_plot_and_a_storefront_whose_orders_are_reported(
    shop, visit, page, tmp_path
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
        visit(client, "/#model")
        page.get_by_label("API key").fill(KEY)
        page.get_by_role("button", name="Unlock").click()
        expect(page.get_by_text("Over plain EASE")).to_be_visible()
        expect(page.locator("main svg")).to_have_count(3)
        expect(page.get_by_text("orders.csv")).to_be_visible()
        page.get_by_role("link", name="Results").click()
        expect(page.get_by_text("Includes generated traffic")).to_be_visible()
        expect(page.get_by_text("personal is better")).to_be_visible()
        page.goto("about:blank")


def test_retrain_then_roll_back(client, visit, shop, page):
    first = client.get("/health").json()["model"]["version"]
    visit(client, f"/#key={KEY}")
    page.get_by_role("link", name="Operate").click()
    page.get_by_role("button", name="Retrain now").click()
    expect(page.get_by_text("Waiting for a worker")).to_be_visible()
    with running(*EASERVE, "worker", "--home", shop.home):
        expect(page.get_by_text("succeeded")).to_be_visible()
    expect(page.get_by_role("status")).not_to_contain_text(first)
    page.get_by_role("button", name="Roll back").click()
    expect(page.get_by_role("status")).to_contain_text(first)
    expect(page.get_by_role("button", name="Release")).to_be_visible()
    page.goto("about:blank")


def test_the_api_docs_work_offline(client, visit, page):
    visit(client, "/docs")
    expect(page.get_by_text("/recommend/batch")).to_be_visible()
