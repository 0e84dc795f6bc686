"""Small files of our own, in the layouts that shop systems export."""

# ruff: noqa: E501

import re
from xml.sax.saxutils import escape

import pytest

import easerve
from easerve.errors import DataError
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


def test_titles_come_from_the_lines_that_have_a_price(recipe):
    orders = (
        "CustomerID,StockCode,Description,UnitPrice\n1,a,TEA CUP,2\n2,a,damaged,0\n3,a,damaged,0\n"
    )
    assert loaded(recipe(orders))[1]["a"] == {"item_id": "a", "title": "TEA CUP", "price": 2}


def test_a_price_is_the_usual_one_of_late(recipe):
    prices = [5] * 30 + [9, 9, 4, 9, 9, 9, 0, 9, 12]
    rows = [f"u{n},a,{1_700_000_000 + 86400 * n},{price}\n" for n, price in enumerate(prices)]
    rows += ["u,b,1600000000,3\n"] * 5 + ["u,b,1700000000,4\n"]
    items = loaded(recipe("user_id,item_id,timestamp,price\n" + "".join(rows[::-1])))[1]
    assert (items["a"]["price"], items["b"]["price"]) == (9, 4)


FEES = [
    "POSTAGE",
    "Next Day Carriage",
    "Bank Charges",
    "Shipping (UK)",
    "Gift Voucher £20.00",
    "Manual",
]
PRODUCTS = [
    "Duel Masters Charge",
    "French Carriage Lantern",
    "Shipping News",
    "Manual Grinder",
    "Q Tip",
]


def test_fees_and_notes_are_left_out_and_can_be_brought_back(recipe, capsys):
    lines = [f"{user},{n},{title},2\n" for n, title in enumerate(FEES + PRODUCTS) for user in "abc"]
    lines += [
        f"{user},{line},0\n" for line in ("note,throw away", "gift,Free Sticker") for user in "abc"
    ]
    orders = "CustomerID,StockCode,Description,UnitPrice\n" + "".join(lines) + "d,odd,ebay,0\n"
    _, items, available = loaded(recipe(orders))
    assert {items[i]["title"] for i in available} == {*PRODUCTS, "Free Sticker"}
    commands.check("orders.csv")
    assert "0 (POSTAGE)" in (printed := capsys.readouterr().out)
    assert "--include-item=0" in printed
    likes, _, available = loaded(recipe(orders, include_item=["0"], exclude_item=["gift"]))
    assert ("0" in available, "gift" in available, likes["a"]["0"], likes["a"]["1"]) == (
        True,
        False,
        1,
        0,
    )


def test_a_film_may_be_called_delivery(recipe):
    assert loaded(recipe("user_id,item_id,title\n1,a,Delivery\n"))[2] == ["a"]


def test_a_line_whose_sku_is_old_or_shared_goes_by_its_name(recipe):
    products = SHOPIFY_PRODUCTS.replace("LAMP", "MUG")
    orders = "Name,Email,Lineitem name,Lineitem sku\n"
    orders += "#1,a@x,Shirt - M,OLD\n#2,b@x,Lamp,MUG\n#3,c@x,Mug,MUG\n#4,d@x,Gone,OLD\n"
    likes = loaded(recipe(orders, products))[0]
    assert likes == {"a@x": {"shirt": 1}, "b@x": {"lamp": 1}, "c@x": {"mug": 1}, "d@x": {"OLD": 1}}


INVENTORIES = {
    "a row for each location": """\
Handle,Title,Option1 Name,Option1 Value,SKU,Location,Incoming,Available (not editable),On hand (current)
shirt,Shirt,Size,S,SH-S,Shop,9,0,1
shirt,Shirt,Size,M,SH-M,Shop,0,not stocked,not stocked
shirt,Shirt,Size,M,SH-M,Depot,0,2,2
lamp,Lamp,Title,Default Title,LAMP,Shop,9,0,3
""",
    "a column for each location": """\
Handle,Title,Option1 Name,Option1 Value,SKU,HS Code,COO,Shop,Depot
shirt,Shirt,Size,S,SH-S,610910,PT,0,0
shirt,Shirt,Size,M,SH-M,610910,PT,not stocked,2
lamp,Lamp,Title,Default Title,LAMP,940520,CN,0,0
""",
}


@pytest.mark.parametrize("layout", INVENTORIES)
def test_shopify_with_several_locations(recipe, tmp_path, capsys, layout):
    products = re.sub(r"(Tracker|shopify),[^,]*,", r"\1,", SHOPIFY_PRODUCTS).replace(
        ",,0,deny", ",,deny"
    )
    products = products.replace(",,https://a.example/2", ",https://a.example/2")
    commands.check("orders.csv", reading=recipe(SHOPIFY_ORDERS, products).reading)
    assert "sold-out products are offered" in capsys.readouterr().out
    (tmp_path / "inventory.csv").write_text(INVENTORIES[layout])
    _, items, available = loaded(recipe(SHOPIFY_ORDERS, products, inventory="inventory.csv"))
    assert (available, items["shirt"]["stock"]) == (["cap", "mug", "shirt"], 2)


def test_woocommerce_values_as_its_exporter_writes_them(recipe):
    products = """\
ID,Type,SKU,Name,Published,In stock?,Stock,Sale price,Date sale price ends,Regular price,Categories,Images,Parent
1,simple,MUG,Mug,1,1,,4,,10,"Pots\\, Pans, Home","https://a.example/1.jpg, https://a.example/2.jpg",
2,simple,PEND,Pending,2,1,,,,10,Home,,
3,simple,DRAFT,Draft,'-1,1,,,,10,Home,,
4,simple,WAIT,Waiting,1,backorder,'-3,4,2020-01-01 23:59:59,10,Home,,
5,variable,SHIRT,Shirt,1,1,0,,,,Home,,
6,variation,SH-S,Shirt - S,1,1,parent,,,7,,,SHIRT
7,variable,CAP,Cap,1,1,5,,,,Home,,
8,variation,CAP-S,Cap - S,1,1,parent,,,7,,,CAP
"""
    _, items, available = loaded(recipe(WOO_ORDERS, products))
    assert available == ["CAP", "MUG", "WAIT"]
    assert [items[i]["price"] for i in available] == [7, 4, 10]
    assert (items["MUG"]["categories"], items["CAP"]["stock"]) == (["Pots, Pans", "Home"], 5)
    assert [items["MUG"]["image"]] == items["MUG"]["images"][:1] == ["https://a.example/1.jpg"]


@pytest.mark.parametrize(
    ("header", "numbers"),
    [
        ("item_id,item_product_id,item_sku", "{line},{product},{sku}"),
        ("Item #,Item Name", "{place},{sku}"),
    ],
)
def test_a_lines_own_number_is_not_its_item_and_a_guest_has_a_billing_address(
    recipe, header, numbers
):
    lines = [
        f"{n // 2},0,,Guest{n // 2}@x,"
        + numbers.format(line=900 + n, place=1 + n % 2, product=n % 3, sku="abc"[n % 3])
        for n in range(8)
    ]
    orders = "\n".join([f"order_id,customer_id,customer_email,billing_email,{header}", *lines])
    likes, items, _ = loaded(recipe(orders))
    assert (list(items), likes["guest1@x"]) == (["a", "b", "c"], {"a": 1, "c": 1})


def test_woocommerce_in_german_is_read_and_in_an_unknown_language_asks(recipe):
    orders = "order_id,Status,billing_email,SKU\n1,{},a@x,A\n2,{},b@x,A\n"
    products = 'ID,{}\n1,simple,A,Tee,1,1,"9,90"\n2,simple,B,Tasse,-1,1,3\n3,simple,C,Topf,1,0,3\n'
    german = products.format("Typ,Artikelnummer,Name,Veröffentlicht,Vorrätig?,Regulärer Preis")
    likes, items, available = loaded(recipe(orders.format("Abgeschlossen", "Storniert"), german))
    assert (list(likes), available, items["A"]["price"]) == (["a@x"], ["A"], 9.9)

    orders = orders.format("Выполнен", "Отменён")
    russian = products.format("Тип,Артикул,Имя,Опубликован,Наличие,Цена")
    with pytest.raises(
        DataError, match=r"(?s)--status 'Отменён=sold'.*--item-column published=COLUMN"
    ):
        loaded(recipe(orders, russian))
    columns = ["item_id=Артикул", "published=Опубликован", "in_stock=Наличие"]
    likes, _, available = loaded(
        recipe(orders, russian, item_column=columns, status=["Отменён=cancelled"])
    )
    assert (list(likes), available) == (["a@x"], ["A"])


def test_stock_in_words(recipe):
    products = "item_id,stock\na,In stock\nb,out of stock\nc,Sold-Out\nd,0\ne,5\nf,\n"
    assert loaded(recipe("user_id,item_id\n1,a\n", products))[2] == ["a", "e", "f"]
    with pytest.raises(DataError, match="--status slut=available"):
        loaded(recipe("user_id,item_id\n1,a\n", products + "g,slut\n"))
    assert (
        "g"
        not in loaded(
            recipe("user_id,item_id\n1,a\n", products + "g,slut\n", status=["slut=unavailable"])
        )[2]
    )


FEED_ROWS = [
    ("SH-S", "shirt", "Shirt", "20.00 EUR", "15.00 EUR", "", "out_of_stock"),
    ("SH-M", "shirt", "Shirt", "20.00 EUR", "15.00 EUR", "", "in stock"),
    (
        "MUG",
        "",
        "Mug & Co",
        "8.00 EUR",
        "5.00 EUR",
        "2020-01-01T00:00+0100/2020-02-01T00:00+0100",
        "preorder",
    ),
    ("LAMP", "", "Lamp", "40.00 EUR", "", "", "out of stock"),
]
FEED_NAMES = (
    "id",
    "item_group_id",
    "title",
    "price",
    "sale_price",
    "sale_price_effective_date",
    "availability",
)


@pytest.mark.parametrize("form", ["rss", "atom", "tsv"])
def test_a_google_merchant_feed(recipe, form):
    tag, start, end = ("item", "<rss {}><channel>", "</channel></rss>")
    if form == "atom":
        tag, start, end = "entry", '<feed xmlns="http://www.w3.org/2005/Atom" {}>', "</feed>"
    entries = (
        "".join(f"<g:{n}>{escape(v)}</g:{n}>" for n, v in zip(FEED_NAMES, row, strict=True) if v)
        for row in FEED_ROWS
    )
    feed = start.format('xmlns:g="http://base.google.com/ns/1.0"') + "<title>Shop</title>"
    feed += "".join(f"<{tag}>{entry}</{tag}>" for entry in entries) + end
    if form == "tsv":
        feed = "\n".join(
            map("\t".join, [[name.replace("_", " ") for name in FEED_NAMES], *FEED_ROWS])
        )
    likes, items, available = loaded(recipe(WOO_ORDERS, feed))
    assert (likes["7"], available) == ({"shirt": 1, "MUG": 1}, ["MUG", "shirt"])
    assert [(items[i]["title"], items[i]["price"]) for i in available] == [
        ("Mug & Co", 8),
        ("Shirt", 15),
    ]
