import pyarrow as pa
import pytest

from easerve.catalogue.fields import TYPES
from easerve.catalogue.filters import mask_of
from easerve.errors import RequestError

DAY = 86400
COLUMNS = {
    "brand": pa.array(["Alder", "O'Neil", None]),
    "notes": pa.array([["a", "b"], ["b"], None]),
    "price": pa.array([5.0, 20.0, None]),
    "in_stock": pa.array([True, False, None]),
    "added": pa.array([10 * DAY, 95 * DAY, None], TYPES["date"]),
}


def matches(text):
    return mask_of(text, COLUMNS.__getitem__, now=100 * DAY).nonzero()[0].tolist()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("brand = 'O''Neil'", [1]),
        ('brand != "Alder"', [1, 2]),
        ("brand = null or price <= 5", [0, 2]),
        ("notes = 'a'", [0]),
        ("notes not in ['a', 'c']", [1, 2]),
        ("NOT notes = null AND (price > 5 OR in_stock = true)", [0, 1]),
        ("price = 5 or price = 20 and in_stock = false", [0, 1]),
        ("added > now - 30d", [1]),
        ("added < '1970-02-01'", [0]),
    ],
)
def test_filters(text, expected):
    assert matches(text) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("price <", "ends too soon"),
        ("brand = Alder", "character 9"),
        ("__import__('os')", "character 11"),
        ("price = 'cheap'", "Compare price with a number"),
        ("added > 5", "a date such as"),
        ("not " * 30 + "price = 1", "20 deep"),
    ],
)
def test_a_bad_filter_says_what_is_wrong(text, message):
    with pytest.raises(RequestError, match=message):
        matches(text)
