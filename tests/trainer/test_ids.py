"""Ids as spreadsheets, pandas and two different exports write them."""

import pytest

from easerve.errors import DataError
from tests.trainer.test_shop_exports import loaded, recipe  # noqa: F401


@pytest.fixture
def bought(recipe):  # noqa: F811
    def bought(in_orders, in_products):
        orders = "user_id,item_id\n" + "".join(f"7.0,{i}\n" for i in in_orders)
        products = in_products and "item_id,title\n" + "".join(f"{i},x\n" for i in in_products)
        return sorted(loaded(recipe(orders, products))[0]["7"])

    return bought


@pytest.mark.parametrize(
    ("in_orders", "in_products", "expected"),
    [
        (["850", "851"], ["'850", '="851"'], ["850", "851"]),
        (["850.0", "850"], None, ["850"]),
        (["1.0", "1.5", "1"], None, ["1", "1.0", "1.5"]),
        (["TEA-1", "tea-2"], ["tea-1", "tea-2"], ["tea-1", "tea-2"]),
        (["7", "012"], ["007", "12"], ["007", "12"]),
        (["7", "007", "a", "A"], ["7", "007", "a", "A"], ["007", "7", "A", "a"]),
        (["1e+05"], ["100000"], ["100000"]),
        (["'tis"], None, ["'tis"]),
    ],
)
def test_ids_are_matched_where_only_one_item_can_be_meant(bought, in_orders, in_products, expected):
    assert bought(in_orders, in_products) == expected


@pytest.mark.parametrize(
    ("in_orders", "in_products", "message"),
    [
        (["5.01230E+12"], None, "'5.01230E\\+12' has lost digits"),
        (["1"], ["1", '"5,0123E+12"'], "products.csv.*lost digits"),
        (["7"], ["07", "007"], "could be any of '07', '007'"),
    ],
)
def test_a_doubt_about_an_id_stops_the_run(bought, in_orders, in_products, message):
    with pytest.raises(DataError, match=message):
        bought(in_orders, in_products)


def test_a_column_that_both_files_have_is_the_id(recipe):  # noqa: F811
    products = "isbn,Game_ID,Game Name\n99,g1,Chess\n"
    likes, items, _ = loaded(recipe("User_ID,Game_ID,Store_ID\nu,g1,s\n", products))
    assert (likes, items["g1"]["title"]) == ({"u": {"g1": 1}}, "Chess")
