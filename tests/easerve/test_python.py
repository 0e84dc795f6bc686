import numpy as np
import pyarrow as pa
import pytest

import easerve


def test_numpy_values_are_taken_as_plain_ones(shop):
    shop.write_orders([(user, f"{len(item)}{item[-1]}", time) for user, item, time in shop.rows])
    model = shop.train("ease", items=False)
    expected = model.recommend(history=[51, "52"], exclude_items=[50], limit=3)
    assert expected["items"][0]["source"] == "model"
    first = {"item_id": np.uint8(51), "timestamp": np.datetime64("2026-01-01", "ns")}
    for history in (
        np.array([51, 52]),
        np.array(["51", "52"]),
        pa.array([51, 52]),
        (np.int32(51), np.str_("52")),
        [first, 52],
    ):
        options = {"exclude_items": {np.int64(50)}, "limit": np.int64(3)}
        assert model.recommend(history=history, **options) == expected


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"limit": 0}, "limit"),
        ({"history": "tea-0"}, "history"),
        ({"history": np.array([np.nan])}, "whole number"),
        ({"history": [None]}, "history"),
        ({"history": ["\ud800"]}, "history"),
        ({"histroy": []}, "histroy"),
        ({"filter": "price <"}, "ends too soon"),
        ({"placement": "none"}, "no placement"),
    ],
)
def test_a_bad_request_raises_easerves_own_error(shop, options, cause):
    with pytest.raises(easerve.EaserveError, match=cause):
        shop.train("ease").recommend(**options)


def test_a_bad_home_does_too(shop):
    for home in (shop.orders, shop.home, 5):
        with pytest.raises(easerve.EaserveError):
            easerve.load(home)
