"""Small files of our own, in the layouts that shop systems export."""

import pytest

import easerve
from easerve.settings import Settings
from tests.shops import ids
from tests.trainer.test_reading import histories
from trainer import commands
from trainer.dataset.loading import load_dataset
from trainer.pipeline import train
from trainer.recipe import Fitting, Reading, Recipe

SHOPIFY_ORDERS = """\
Name,Email,Financial Status,Created at,Lineitem quantity,Lineitem name,Lineitem sku,Cancelled at,Id
#1,A@example.com,paid,2024-03-01 10:00:00 +0100,1,Shirt - S,SH-S,,901
#1,,,,2,Mug,MUG,,
#2,a@example.com,paid,2024-03-02 10:00:00 +0100,1,Cap - Red,,,902
#3,b@example.com,paid,2024-03-03 10:00:00 +0100,1,Mug,MUG,2024-03-04 09:00:00 +0100,903
#3,b@example.com,,2024-03-03 10:00:00 +0100,1,Shirt - M,SH-M,,
#4,b@example.com,refunded,2024-03-05 10:00:00 +0100,1,Lamp,LAMP,,904
#4,b@example.com,,2024-03-05 10:00:00 +0100,1,Mug,MUG,,
#5,,partially_refunded,2024-03-06 10:00:00 +0100,1,Shirt - M,SH-M,,905
"""
SHOPIFY_PRODUCTS = """\
Handle,Title,Body (HTML),Vendor,Tags,Published,Option1 Value,Variant SKU,Variant Inventory Tracker,\
Variant Inventory Qty,Variant Inventory Policy,Variant Price,Image Src,Status
shirt,Shirt,<p>Soft</p>,Alder,"cotton, summer",TRUE,S,SH-S,shopify,0,deny,20,https://a.example/1,active
shirt,,,,,,M,SH-M,shopify,4,deny,20,,
shirt,,,,,,,,,,,,https://a.example/2,
mug,Mug,,Alder,kitchen,TRUE,Default Title,MUG,,0,deny,8,https://a.example/3,active
cap,Cap,,Corvid,summer,TRUE,Red,,shopify,-1,continue,12,,active
lamp,Lamp,,Corvid,,TRUE,Default Title,LAMP,shopify,0,deny,40,,active
sock,Sock,,Corvid,cotton,TRUE,Default Title,SOCK,shopify,9,deny,4,,draft
"""
WOO_ORDERS = """\
Order Number,Order Status,Order Date,Customer User ID,Email (Billing),SKU,Item Name,Quantity
11,Completed,2024-03-01 10:00,7,a@example.com,SH-S,Shirt - S,1
,,,,,MUG,Mug,1
12,wc-cancelled,2024-03-02 10:00,7,a@example.com,LAMP,Lamp,1
13,Processing,2024-03-03 10:00,0,B@example.com,MUG,Mug,1
14,Completed,2024-03-04 10:00,0,,SH-M,Shirt - M,1
15,Refunded,2024-03-05 10:00,0,c@example.com,MUG,Mug,1
"""
WOO_PRODUCTS = """\
ID,Type,SKU,Name,Published,Visibility in catalog,In stock?,Stock,Categories,Parent
21,variation,SH-S,Shirt - S,1,visible,0,0,,SHIRT
20,variable,SHIRT,Shirt,1,visible,1,,"Clothes > Tops, Sale",
22,variation,SH-M,Shirt - M,1,visible,1,3,,id:20
23,simple,MUG,Mug,1,visible,1,,"Home, Sale",
24,simple,LAMP,Lamp,1,visible,0,0,Home,
25,simple,,Sock,-1,visible,1,,Clothes,
"""


@pytest.fixture
def recipe(tmp_path):
    def recipe(orders, products=None, **options):
        (tmp_path / "orders.csv").write_text(orders)
        (tmp_path / "products.csv").write_text(products or "")
        reading = Reading(items=products and "products.csv", **options)
        return Recipe(
            interactions="orders.csv", reading=reading, fitting=Fitting(set=["min_users=1"])
        )

    return recipe


def loaded(recipe):
    data = load_dataset(recipe.interactions, recipe.reading)
    likes = {user: {item: w for item, w, _ in rows} for user, rows in histories(data).items()}
    items = {row["item_id"]: row for row in data.listing.items.to_pylist()}
    return likes, items, data.listing.items["item_id"].filter(data.available).to_pylist()


def test_shopify(recipe):
    likes, items, available = loaded(recipe(SHOPIFY_ORDERS, SHOPIFY_PRODUCTS))
    assert likes == {
        "a@example.com": {"shirt": 1, "mug": 1, "cap": 1},
        "b@example.com": {"lamp": 0, "mug": 0},
        "order:#5": {"shirt": 1},
    }
    assert available == ["cap", "mug", "shirt"]
    expected = {"title": "Shirt", "body_html": "Soft", "tags": ["cotton", "summer"], "stock": 4}
    assert expected.items() <= items["shirt"].items()
    assert (items["shirt"]["price"], items["shirt"]["image"]) == (20, "https://a.example/1")


def test_woocommerce(recipe):
    likes, items, available = loaded(recipe(WOO_ORDERS, WOO_PRODUCTS))
    assert likes == {
        "7": {"SHIRT": 1, "MUG": 1},
        "b@example.com": {"MUG": 1},
        "c@example.com": {"MUG": 0},
        "order:14": {"SHIRT": 1},
    }
    assert available == ["MUG", "SHIRT"]
    assert items["SHIRT"]["title"] == "Shirt"
    assert items["SHIRT"]["categories"] == ["Clothes", "Tops", "Sale"]


def test_the_order_of_an_orders_lines_changes_nothing(recipe):
    header, *lines = SHOPIFY_ORDERS.splitlines(keepends=True)
    expected = loaded(recipe(SHOPIFY_ORDERS, SHOPIFY_PRODUCTS))
    assert loaded(recipe(header + "".join(lines[::-1]), SHOPIFY_PRODUCTS)) == expected


def test_a_variants_sku_stands_for_its_product_when_serving(recipe, tmp_path):
    manifest = train(recipe(SHOPIFY_ORDERS, SHOPIFY_PRODUCTS), Settings(home=tmp_path))
    answer = easerve.load(tmp_path).recommend(history=["SH-M"])
    assert (sorted(ids(answer)), answer["unknown_items"]) == (["cap", "mug"], [])
    assert manifest.reading[0]["skipped"]["of cancelled orders"]["lines"] == [5, 6]


def test_items_in_long_form_or_with_a_named_parent(recipe):
    orders = "user_id,item_id\n1,a\n1,b\n"
    items = loaded(recipe(orders, "userId,item_id,tag\n5,a,x\n6,b,x\n6,a,y\n7,a,x\n"))[1]
    assert list(items.values()) == [
        {"item_id": "a", "tag": ["x", "y"]},
        {"item_id": "b", "tag": ["x"]},
    ]
    grouped = recipe(orders, "item_id,Style\na,s\nb,s\n", item_column=["parent=Style"])
    assert loaded(grouped)[0] == {"1": {"s": 1}}


def test_a_price_comes_from_the_orders_too(recipe):
    orders = "CustomerID;StockCode;UnitPrice\n1;a;2,55\n2;a;1,99\n3;a;2,55\n3;b;\n"
    assert [item["price"] for item in loaded(recipe(orders))[1].values()] == [2.55, None]


def test_titles_come_from_the_orders_and_postage_can_be_excluded(recipe, capsys):
    orders = (
        "CustomerID,StockCode,Description\n1,a,TEA CUP\n2,a,damaged\n3,a,TEA CUP\n3,POST,POSTAGE\n"
    )
    assert loaded(recipe(orders))[1]["a"]["title"] == "TEA CUP"
    commands.check("orders.csv")
    printed = capsys.readouterr().out
    assert "user_id: CustomerID" in printed
    assert "\n  --exclude-item=POST\n" in printed
    likes, _, available = loaded(recipe(orders, exclude_item=["POST"]))
    assert (likes["3"], available) == ({"POST": 0, "a": 1}, ["a"])
