import pyarrow.csv
import pyarrow.parquet
import pytest

from tests.shops import write_csv


@pytest.mark.parametrize(
    ("name", "read", "second_user"),
    [
        ("out.csv", pyarrow.csv.read_csv, "'=b()"),
        ("out.parquet", pyarrow.parquet.read_table, "=b()"),
    ],
)
def test_a_file_gets_the_lists_that_the_service_gives(shop, tmp_path, name, read, second_user):
    model = shop.train()
    rows = [("user_id", "item_id"), ("a", "tea-0"), ("=b()", "unheard of"), ("a", "tea-1")]
    assert not shop.command(
        "recommend", write_csv(tmp_path / "in.csv", rows), "--limit=3", "--out", name
    )
    expected = [
        {"user_id": user, "rank": rank} | item
        for user, history in ((second_user, []), ("a", ["tea-0", "tea-1"]))
        for rank, item in enumerate(model.recommend(history=history, limit=3)["items"], 1)
    ]
    assert read(tmp_path / name).to_pylist() == [pytest.approx(row) for row in expected]


def test_only_the_latest_thousand_items_count_as_in_the_service(shop, tmp_path):
    rows = [("long", f"filler-{n}", 1_750_000_000 + n) for n in range(1000)]
    shop.write_orders([*shop.rows, ("long", "tea-0", 1_700_000_000), *rows])
    shop.train("ease")
    assert not shop.command("recommend", shop.orders, "--limit=1", "--out=out.csv")
    first = pyarrow.csv.read_csv(tmp_path / "out.csv").to_pylist()[0]
    assert (first["user_id"], first["score"]) == ("long", 0)
