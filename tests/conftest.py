import os

import pytest
from hypothesis import HealthCheck, settings
from playwright.sync_api import sync_playwright

from tests import servers, shops

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def clean_surroundings(monkeypatch, tmp_path):
    for name in list(os.environ):
        if name.startswith("EASERVE_"):
            monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def shop(tmp_path):
    return shops.Shop(tmp_path)


@pytest.fixture
def redis(tmp_path):
    with servers.Redis() as server:
        yield server


@pytest.fixture
def client(shop):
    """Of a service with the shop's model."""
    shop.train()
    with shop.client() as client:
        yield client


@pytest.fixture
def page():
    """A tab in headless Chromium."""
    quiet = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]
    chromium = servers.program("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=quiet)
        yield browser.new_page()
        browser.close()
