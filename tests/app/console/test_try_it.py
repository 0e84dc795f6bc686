import subprocess

import orjson
from playwright.sync_api import expect

from tests.servers import program
from tests.shops import KEY, WITH_KEY

PICTURE = "/static/icon.svg"


def listed(page, name="Recommendations"):
    return page.get_by_role("list", name=name).get_by_role("button")


def chips(page):
    return page.get_by_role("group", name="History").get_by_role("button", name="Remove")


def test_a_history_built_by_keyboard_gets_explained_results_and_lives_in_the_address(
    visit, client, page
):
    visit(client, "/")
    expect(listed(page).get_by_text("Popular")).to_have_count(8)
    page.get_by_label("Search the catalogue").fill("bike no. 3")
    expect(listed(page, "Catalogue")).to_have_count(1)
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.get_by_label("Intent").select_option("similar")
    page.get_by_label("Filter").fill("title != 'x'")
    page.reload()
    expect(listed(page).first).to_contain_text("Because of The bike no. 3")
    expect(page.get_by_label("Intent")).to_have_value("similar")
    expect(page.get_by_label("Filter")).to_have_value("title != 'x'")
    expect(page.get_by_label("Search the catalogue")).to_have_value("bike no. 3")


def test_item_text_stays_text_and_pictures_show(visit, client, page):
    title = "<script>alert(1)</script><img src=x>"
    fields = {"title": title, "image": PICTURE}
    client.patch("/items/tea-0", json={"fields": fields}, headers=WITH_KEY)
    visit(client, "/#try", unlocked=True)
    listed(page, "Catalogue").get_by_text(title).click()
    expect(page.get_by_text(f"Because of {title}").first).to_be_visible()
    assert [image.get_attribute("src") for image in page.locator("main img").all()] == [PICTURE]
    assert KEY not in page.url


def test_it_unlocks_to_the_shops_own_fields_and_the_copied_curl_works(visit, client, page, press):
    program("curl")

    def copied():
        command = page.locator("pre").first.text_content()
        script = f"EASERVE_API_KEY={KEY}; {command} --silent --fail"
        return command, orjson.loads(subprocess.check_output(["sh", "-c", script]))["items"]

    visit(client, "/#try?history=tea-0")
    press("Unlock")
    page.get_by_label("API key", exact=True).fill(KEY)
    page.keyboard.press("Enter")
    expect(listed(page).first).to_contain_text("aisle tea")
    assert page.evaluate("document.activeElement.textContent") == "Lock"
    command, items = copied()
    assert ("X-API-Key" in command, len(items)) == (False, 8)
    page.get_by_text("Fields and values").click()
    press("bike")
    expect(listed(page).first).to_contain_text("aisle bike")
    command, items = copied()
    assert KEY not in command
    assert {item["item_id"][:4] for item in items} == {"bike"}


def test_a_bad_filter_takes_the_old_list_away_and_an_empty_one_points_at_its_value(
    visit, client, page, press
):
    visit(client, "/#try?history=tea-0", unlocked=True)
    expect(listed(page)).to_have_count(8)
    page.get_by_label("Filter").fill("price <")
    expect(page.get_by_role("alert")).to_contain_text("ends too soon")
    assert (listed(page).count(), page.get_by_text("Because of").count()) == (0, 0)
    page.get_by_label("Filter").fill("price > 100")
    expect(page.get_by_text("price runs from 5.5 to 13.5")).to_be_visible()
    page.get_by_label("Filter").fill("aisle = 'Bike'")
    expect(page.get_by_text("has aisle 'Bike'. Upper and lower case count.")).to_be_visible()
    press("Use 'bike'")
    expect(listed(page)).to_have_count(8)
    traffic = client.get("/overview", headers=WITH_KEY).json()["traffic"][-1]
    assert (traffic["answered"], traffic["refused"]) == (0, 0)


def test_a_double_click_adds_one_item_and_focus_stays_among_the_chips(visit, client, page):
    visit(client, "/#try?history=tea-0&history=tea-1")
    first = listed(page).first
    expect(first).to_contain_text("Because of")
    before, box = first.text_content(), first.bounding_box()
    page.mouse.move(box["x"] + 40, box["y"] + box["height"] / 2)
    for click_count in (1, 2):
        page.mouse.down(click_count=click_count)
        page.mouse.up(click_count=click_count)
        expect(first).not_to_have_text(before)
    expect(chips(page)).to_have_count(3)
    chips(page).first.focus()
    page.keyboard.press("Enter")
    expect(chips(page)).to_have_count(2)
    expect(listed(page).filter(has_text="tea-0")).to_have_count(1)
    expect(chips(page).first).to_be_focused()


def test_on_a_phone_a_new_search_starts_at_its_top(visit, client, page, phone):
    visit(client, "/#try")
    found = page.get_by_role("list", name="Catalogue")
    listed(page, "Catalogue").last.scroll_into_view_if_needed()
    assert found.evaluate("list => list.scrollTop") > 0
    page.get_by_label("Search the catalogue").fill("book")
    expect(listed(page, "Catalogue")).to_have_count(9)
    assert found.evaluate("list => list.scrollTop") == 0


def test_search_in_the_page_forgives_accents_and_apostrophes(visit, client, page):
    client.patch("/items/tea-7", json={"fields": {"title": "Léon’s Mug"}}, headers=WITH_KEY)
    visit(client, "/#try?q=leon's")
    expect(listed(page, "Catalogue").locator("strong")).to_have_text(["Léon’s Mug"])


def test_the_api_pages_example_works_as_it_stands(client, visit, page, press):
    visit(client, "/docs")
    page.locator("#operations-recommend-recommend").click()
    press("Try it out")
    with page.expect_response("**/recommend") as sent:
        press("Execute")
    answer = sent.value.json()
    assert (answer["unknown_items"], answer["items"][0]["source"]) == ([], "model")
