"""The widget in headless Chromium, on pages of another origin."""

import gzip
import json
import socket
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from fastapi import FastAPI
from fastapi.responses import HTMLResponse
from playwright.sync_api import expect

from tests.servers import eventually, serving
from tests.shops import WITH_KEY

expect.set_options(timeout=20_000)
SHELF = '<easerve-shelf placement="home" link="/?after={id}"></easerve-shelf>'


@pytest.fixture
def site(shop, page):
    """`site.open(html, *calls)` shows a page that has told the widget these things."""
    shop.train()
    app, state, errors = FastAPI(), SimpleNamespace(), []
    app.get("/", response_class=HTMLResponse)(lambda: state.html)
    page.on("pageerror", errors.append)

    def show(html, *calls):
        state.html = (
            f'<!doctype html><script src="{state.base}/widget.js" defer></script>'
            f"<script>(window.easerve ||= []).push(...{json.dumps(calls)})</script>"
            f'<p>Above</p>{html}<p id="below">Below</p>'
        )
        page.goto(origin)

    with ExitStack() as state.service, serving(app) as origin:
        state.client = state.service.enter_context(shop.client(visitors=True))
        state.base, state.open = str(state.client.base_url), show
        options = {"limit": 4, "fields": ["price"]}
        state.client.put("/placements/home", json=options, headers=WITH_KEY)
        yield state
        page.goto("about:blank")
    assert errors == []


def totals(site):
    (home,) = site.client.get("/reports", headers=WITH_KEY).json()["placements"]
    return [home[name] for name in ("impressions", "clicks", "orders", "revenue")]


def titles(page):
    expect(page.locator("easerve-shelf").last).to_be_visible()
    return page.locator("[part=title]").all_inner_texts()


def test_browse_click_buy_and_sign_in(site, page):
    site.open('<easerve-shelf item="bike-0"></easerve-shelf>', ["consent", True])
    assert "bike" in titles(page)[0]
    page.wait_for_function(
        "localStorage.length && Object.values(localStorage)[0].includes('\"unsent\":[]')"
    )
    site.open(SHELF, ["consent", True])
    assert all("bike" in title for title in titles(page))
    eventually(lambda: totals(site)[0] == 4)
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.wait_for_url("**/?after=*")
    item = page.url.rpartition("=")[2]
    eventually(lambda: totals(site)[1] == 1)
    line = {"user_id": "ann", "item_id": item, "order_id": "A1", "price": 12.35, "quantity": 2}
    site.client.post("/events", json={"events": [line]}, headers=WITH_KEY)
    assert totals(site)[2:] == [0, 0]
    token = site.client.post("/tokens", json={"user_id": "ann"}, headers=WITH_KEY).json()["token"]
    site.open(SHELF, ["consent", True], ["signIn", "ann", token], ["order", "A1", [item]])
    eventually(lambda: totals(site)[1:] == [1, 1, 24.7])
    assert all("bike" in title for title in titles(page))
    page.evaluate("easerve.consent(false)")
    assert page.evaluate("localStorage.length") == 0


def test_without_consent_it_shows_lists_and_keeps_nothing(site, page):
    asked = []
    page.on("request", lambda request: asked.append(request.url.removeprefix(site.base)))
    site.open(SHELF, ["view", "book-0"])
    assert all("book" in title for title in titles(page))
    page.wait_for_timeout(900)
    page.locator("[part=card]").first.click()
    page.wait_for_url("**/?after=*")
    assert {url for url in asked if url.startswith("/")} == {"/widget.js", "/recommend"}
    assert (
        page.evaluate("localStorage.length + sessionStorage.length"),
        page.context.cookies(),
    ) == (0, [])


def test_shelves_do_not_repeat_and_count_only_what_is_seen(site, page):
    site.open(f'{SHELF}<div style="height: 3000px"></div>{SHELF}', ["consent", True])
    assert len(set(titles(page))) == 8
    eventually(lambda: totals(site)[0] == 4)
    page.wait_for_timeout(900)
    assert totals(site)[0] == 4
    page.locator("#below").scroll_into_view_if_needed()
    eventually(lambda: totals(site)[0] == 8)


def test_fields_stay_text_and_links_stay_on_the_web(site, page):
    title = "<img src=x onerror=alert(1)>"
    fields = {"title": title, "url": "javascript:alert(1)", "image": "data:image/svg+xml,<svg/>"}
    site.client.patch("/items/tea-8", json={"fields": fields}, headers=WITH_KEY)
    options = {"fields": ["url", "image"], "limit": 1, "pins": [{"item_id": "tea-8"}]}
    site.client.put("/placements/home", json=options, headers=WITH_KEY)
    template = '<template><a data-field="url"><img data-field="image">'
    template += '<b data-field="title"></b></a></template>'
    for inside in ("", template):
        site.open(f'<easerve-shelf placement="home">{inside}</easerve-shelf>')
        expect(page.get_by_text(title)).to_be_visible()
        assert page.locator("easerve-shelf [href], easerve-shelf [src]").count() == 0


@pytest.mark.parametrize("trouble", ["empty", "stopped", "hung"])
def test_a_shelf_with_nothing_to_show_takes_no_room(site, page, trouble):
    site.open("")
    below, script = page.locator("#below").bounding_box(), site.client.get("/widget.js").content
    assert len(gzip.compress(script)) < 10_000
    page.route("**/widget.js", lambda route: route.fulfill(body=script))  # as from the cache
    with ExitStack() as stack:
        if trouble == "empty":
            site.client.put("/placements/home", json={"filter": "price < 0"}, headers=WITH_KEY)
        else:
            site.service.close()
        if trouble == "hung":
            site.base = "http://{}:{}".format(
                *stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()
            )
        site.open(SHELF, ["consent", True], ["view", "tea-0"])
        page.wait_for_timeout(500)
        assert page.locator("#below").bounding_box() == below
