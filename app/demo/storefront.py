"""The sample shop's own server: pages, pictures, a sign-in without a password, and orders."""

import secrets
import time
import zlib
from html import escape
from pathlib import Path
from typing import Any

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.staticfiles import StaticFiles
from pydantic import Field

from app.access.callers import SHOP
from app.http.problems import Problem
from app.resources import resources
from app.users.events import PostedEvent, record
from easerve.recommend.request import Id, Strict

CUSTOMER = "customer-7"
_COLOURS = dict(
    zip(
        ("Coffee", "Camping", "Running", "Cycling", "Baking", "Garden", "Desk", "Yoga"),
        ("#d9c3a9", "#b9cdb0", "#f0c2b2", "#b5cbdd", "#f1dca5", "#cfdca4", "#c9c4dc", "#e5c1d0"),
        strict=True,
    )
)


def _only_the_sample(request: Request) -> None:
    if not resources(request).serving.require().manifest.sample:
        raise Problem(404, "not_found", "This is no longer the sample shop.")


router = APIRouter(
    prefix="/shop", include_in_schema=False, dependencies=[Depends(_only_the_sample)]
)


class Order(Strict):
    items: list[Id] = Field(min_length=1, max_length=50)
    signed_in: bool


@router.get("/products/{item_id}")
def product(request: Request, item_id: str) -> dict[str, Any]:
    catalogue = resources(request).serving.require().catalogue
    if item_id not in catalogue.index:
        raise Problem(404, "unknown_item", "There is no item of that id.")
    return catalogue.fields(
        [catalogue.index[item_id]], ["title", "brand", "category", "price"], None
    )[0]


@router.get("/pictures/{item_id}.svg")
def picture(request: Request, item_id: str) -> Response:
    fields, seed = product(request, item_id), zlib.crc32(item_id.encode())
    name = escape(" ".join(str(fields["title"]).split()[2:]))
    drawing = (
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 100 100">'
        f'<path d="M0 0h100v100H0z" fill="{_COLOURS.get(fields["category"], "#ddd")}"/>'
        f'<circle cx="{seed % 100}" cy="{seed // 100 % 100}" r="45" fill="#fff" opacity=".35"/>'
        '<text x="50" y="54" text-anchor="middle" font-family="serif" font-size="12" '
        f'fill="#26221c">{name}</text></svg>'
    )
    return Response(drawing, 200, {"Cache-Control": "max-age=3600"}, "image/svg+xml")


@router.post("/sign-in")
async def sign_in(request: Request) -> dict[str, str]:
    service = resources(request)
    (key,) = await service.users.keys([CUSTOMER])
    return {
        "user_id": CUSTOMER,
        "token": service.credentials.token_for(key, int(time.time()) + 86400),
    }


@router.post("/orders")
async def check_out(request: Request, order: Order) -> dict[str, str]:
    order_id = secrets.token_hex(6)
    lines = [
        PostedEvent.model_construct(
            user_id=CUSTOMER if order.signed_in else f"guest-{order_id}",
            item_id=item_id,
            order_id=order_id,
            price=product(request, str(item_id))["price"],
            quantity=order.items.count(item_id),
        )
        for item_id in set(order.items)
    ]
    await record(resources(request), SHOP, lines)
    return {"order_id": order_id}


def add_storefront(app: FastAPI) -> None:
    app.include_router(router)
    app.mount("/shop", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
