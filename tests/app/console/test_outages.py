import signal

import httpx
import pytest
from playwright.sync_api import expect

from tests.services import Service
from tests.shops import KEY


def tile(page, name):
    return page.locator(f"dt:text-is('{name}') + dd")


def test_it_shows_a_hung_and_a_dead_service_and_recovers_with_its_counts(shop, visit, page):
    shop.train()
    with Service(shop.home) as service:
        for body in ({}, {}, {}, {"placement": "none"}):
            httpx.post(f"{service.url}/recommend", json=body)
        visit(service.url, "/#overview", unlocked=True)
        expect(tile(page, "Requests today")).to_have_text("4")
        service.freeze()
        try:
            expect(page.get_by_role("status")).to_have_text("The service is not answering.")
        finally:
            service.process.send_signal(signal.SIGCONT)
        service.stop()
        expect(page.get_by_role("status")).to_have_text("The service cannot be reached.")
        page.get_by_role("link", name="Try it").click()
        expect(page.get_by_role("alert")).to_have_text("The service cannot be reached.")
        service.start()
        expect(page.get_by_role("list", name="Recommendations")).to_be_visible()
        expect(page.get_by_text("cannot be reached")).to_have_count(0)
        page.get_by_role("link", name="Overview").click()
        expect(tile(page, "Requests today")).to_have_text("4")
        expect(tile(page, "Errors today")).to_have_text("1")
        expect(page.get_by_text("67% cached")).to_be_visible()


def test_requests_that_all_fail_are_shown(shop, visit, page):
    with shop.client() as client:
        for _ in range(3):
            assert client.post("/recommend", json={}).status_code == 503
        visit(client, "/#overview", unlocked=True)
        expect(tile(page, "Errors today")).to_have_text("3")
        expect(page.get_by_role("list", name="Needs attention")).to_contain_text("3 of 3 requests")


@pytest.mark.parametrize("pasted", [f"“{KEY}”", f" {KEY}’", f"'{KEY}'\u200b"])
def test_a_pasted_key_may_bring_quotes_along(client, visit, page, press, pasted):
    visit(client, "/#training")
    page.get_by_label("API key").fill(f"{KEY[:4]}’{KEY[5:]}")
    press("Unlock")
    expect(page.get_by_role("alert")).to_contain_text("That is not the key")
    page.get_by_label("API key").fill(pasted)
    press("Unlock")
    expect(page.get_by_role("button", name="Retrain now")).to_be_visible()
    expect(page.locator("main")).to_be_focused()


def test_a_link_whose_key_is_cut_off_says_so(client, visit, page):
    visit(client, f"/#key={KEY[:-2]}")
    expect(page.get_by_role("alert")).to_contain_text("may have been cut off")
    expect(page.get_by_label("API key")).to_be_visible()
