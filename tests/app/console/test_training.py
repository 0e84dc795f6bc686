import re

import pytest
from playwright.sync_api import expect

from easerve.errors import RejectedError
from easerve.settings import Settings
from easerve.state.database import Database
from easerve.state.jobs import Jobs
from tests.servers import EASERVE, eventually, running
from tests.shops import WITH_KEY


def live(client):
    return client.get("/models", headers=WITH_KEY).json()["current"]


def rejected_version(shop):
    shop.write_orders(shop.rows[:100])
    with pytest.raises(RejectedError) as caught:
        shop.retrain()
    shop.write_orders(shop.rows)
    return caught.value.version


def test_a_double_click_retrains_once_and_rolls_back_once(client, visit, shop, page, press):
    second = shop.retrain().version
    visit(client, "/#training", unlocked=True)
    with running(*EASERVE, "worker", "--home", shop.home):
        page.get_by_role("button", name="Retrain now").dblclick(delay=300)
        expect(page.get_by_text("Its model went live.")).to_have_count(2)
    assert len(client.get("/jobs", headers=WITH_KEY).json()) == 2
    rows = page.get_by_role("table", name="Versions").locator("tbody tr")
    expect(rows).to_have_count(3)
    date = rows.nth(1).locator("strong").text_content()
    assert re.search(r"\d{4}", date)
    page.get_by_role("button", name=f"Roll back to {date}").dblclick()
    page.get_by_role("dialog").get_by_role("button", name="Roll back").dblclick(delay=200)
    expect(page.get_by_role("button", name="Release")).to_be_visible()
    assert live(client) == second


def test_a_rejected_version_is_explained_asked_about_and_never_rolled_back_to(
    client, visit, shop, page, press, phone
):
    first, rejected = live(client), rejected_version(shop)
    visit(client, "/#training", unlocked=True)
    expect(page.get_by_text("The data in orders.csv shrank to 28% of its size")).to_be_visible()
    box = page.get_by_role("button", name="Promote").bounding_box()
    assert box["x"] + box["width"] <= 360
    press(f"Promote {rejected}")
    expect(page.get_by_role("dialog")).to_contain_text("It was rejected. The data in orders.csv")
    press("Not now")
    assert live(client) == first
    press(f"Promote {rejected}")
    press("Promote it all the same")
    eventually(lambda: live(client) == rejected)
    shop.train()
    expect(page.get_by_role("table").locator("tbody tr")).to_have_count(3)
    page.get_by_role("button", name="Roll back to").click()
    press("Roll back")
    expect(page.get_by_role("button", name="Release")).to_be_visible()
    assert live(client) == first


def test_an_error_shows_on_screen_wherever_the_page_is(client, visit, shop, page, press, phone):
    first = live(client)
    for _ in range(4):
        shop.retrain()
    (shop.home / "models" / first / "weights/items.npy").write_bytes(b"damaged")
    visit(client, "/#training", unlocked=True)
    press(f"Promote {first}")
    press("Promote it")
    expect(page.get_by_role("alert")).to_contain_text("is damaged")
    expect(page.get_by_role("alert")).to_be_in_viewport(ratio=1)
    assert page.evaluate("scrollY") > 0


def test_cancel_keeps_its_focus_through_progress_and_is_no_failure(client, visit, shop, page):
    with Database(Settings(home=shop.home)) as database:
        jobs = Jobs(database)
        jobs.request()
        job = jobs.claim()
        visit(client, "/#training", unlocked=True)
        page.get_by_role("button", name="Cancel").focus()
        for stage in ("Reading", "Tuning"):
            jobs.report(job, stage=stage, progress=0.5)
            expect(page.get_by_role("list", name="Jobs")).to_contain_text(stage)
    page.keyboard.press("Enter")
    expect(page.get_by_role("list", name="Jobs")).to_contain_text("cancelled")
    assert page.evaluate("document.activeElement.textContent") == "Retraining"
    assert 'easerve_jobs{status="failed"} 0' in client.get("/metrics", headers=WITH_KEY).text
    assert "failed" not in str(client.get("/overview", headers=WITH_KEY).json()["attention"])
