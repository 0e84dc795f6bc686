"""The console in headless Chromium."""

import pytest
from playwright.sync_api import expect

from tests.shops import KEY

expect.set_options(timeout=60_000)


@pytest.fixture
def visit(page):
    """Opens a page. No request may leave its origin, and no script may fail or be blocked."""
    origins, urls, errors = [], [], []
    page.on("request", lambda request: urls.append(request.url))
    page.on("pageerror", errors.append)
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))

    def visit(service, path, unlocked=False):
        origins.append(base := str(getattr(service, "base_url", service)).rstrip("/"))
        if unlocked:
            page.goto(f"{base}/#key={KEY}")
            expect(page.get_by_role("button", name="Lock", exact=True)).to_be_visible()
        page.goto(base + path)

    yield visit
    page.goto("about:blank")
    assert [url for url in urls if not url.startswith((*origins, "data:"))] == []
    assert [error for error in errors if "Failed to load resource" not in str(error)] == []


@pytest.fixture
def phone(page):
    page.set_viewport_size({"width": 360, "height": 640})


@pytest.fixture
def press(page):
    """Clicks the one button of this name, in the dialog if one is open."""

    def press(name, **options):
        within = page.locator("dialog") if page.locator("dialog").count() else page
        within.get_by_role("button", name=name, exact=True).click(**options)

    return press
