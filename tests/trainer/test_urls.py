"""Sources that are fetched, from a server on loopback."""

import asyncio
import gzip

import pytest
from fastapi import FastAPI, Request, Response
from fastapi.responses import RedirectResponse, StreamingResponse

import easerve
from easerve.errors import DataError
from tests.servers import serving
from tests.shops import WITH_KEY
from trainer import source

SECRET = "s3cretS3cretS3cretS3cret"


@pytest.fixture
def site(shop):
    app = FastAPI()

    async def drip():
        for _ in range(100):
            yield b"user_id,item_id\n"
            await asyncio.sleep(0.05)

    @app.get("/{path:path}")
    def export(path: str, request: Request):
        if path == "slow":
            return StreamingResponse(drip())
        if path == "bomb":
            return Response(gzip.compress(b"0" * 10**7), headers={"Content-Encoding": "gzip"})
        if path == "login":
            return Response("<!DOCTYPE html><title>Sign in</title>")
        if path == "moved":
            return RedirectResponse(f"/orders?token={SECRET}")
        if SECRET not in str(request.url) and "authorization" not in request.headers:
            return Response(status_code=403)
        content = (shop.products if "products" in path else shop.orders).read_bytes()
        return Response(gzip.compress(content) if "orders" in path else content)

    with serving(app) as url:
        yield url


@pytest.mark.parametrize(
    "form",
    [
        "http://{host}/products?format=csv&key={secret}",
        "http://me:{secret}@{host}/products",
        "http://{host}/{secret}/products.csv",
    ],
)
def test_a_url_is_fetched_afresh_and_its_secret_is_stored_nowhere(
    shop, site, monkeypatch, capsys, form
):
    url = form.format(host=site.removeprefix("http://"), secret=SECRET)
    assert not shop.command("train", f"{site}/moved", "--items", url)
    assert not any(
        SECRET.encode() in path.read_bytes() for path in shop.home.rglob("*.*") if path.is_file()
    )
    assert SECRET not in capsys.readouterr().err
    monkeypatch.setattr(source, "_given", {})  # as in the worker, which is another process
    shop.edit_products("tea,5.5,", "tea,8,")
    with pytest.raises(DataError, match="Set EASERVE_ITEMS to the whole URL"):
        shop.retrain()
    monkeypatch.setenv("EASERVE_ITEMS", url)
    shop.retrain()
    assert len(easerve.load(shop.home).recommend(filter="price = 8")["items"]) == 1


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("slow", "over 0.5 s"),
        ("bomb", "over 1 MB"),
        ("login", "is a web page"),
        ("orders?token=wrong", "answered 403"),
    ],
)
def test_a_fetch_that_goes_wrong_names_its_cause_and_no_secret(
    shop, site, monkeypatch, path, message
):
    monkeypatch.setenv("EASERVE_DOWNLOAD_SECONDS", "0.5")
    monkeypatch.setenv("EASERVE_DOWNLOAD_MEGABYTES", "1")
    error = shop.command("train", f"{site}/{path}")
    assert message in error
    assert "wrong" not in error


def test_a_caller_cannot_name_a_source(client):
    body = {"interactions": "http://127.0.0.1/orders.csv"}
    assert client.post("/retrain", json=body, headers=WITH_KEY).status_code == 422
