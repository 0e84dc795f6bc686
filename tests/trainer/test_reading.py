import gzip

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from easerve.errors import DataError
from trainer.dataset import load_dataset
from trainer.recipe import Reading

CLEAN = """userId,movieId,rating,timestamp
ann,007,4.5,2024-01-13 10:00:00
ann,7,2,2024-01-02 15:30:00
Zoë,NA,5,2024-02-03 00:00:00
Zoë,007,4,2024-02-01 00:00:00
"""
EXPECTED = {
    "Zoë": [("007", 1, 1706745600), ("NA", 1, 1706918400)],
    "ann": [("7", 0, 1704209400), ("007", 1, 1705140000)],
}


def histories(data):
    ids, found = data.items["item_id"].to_pylist(), {}
    parts = data.histories.owners, data.histories.items, data.histories.weights
    for user, item, weight, time in zip(*parts, data.histories.times, strict=True):
        found.setdefault(data.user_ids[user].as_py(), []).append((ids[item], weight, time))
    return found


@pytest.fixture
def read(tmp_path):
    def read(content, name="orders.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load_dataset(path, Reading(**options))

    return read


def dated(*dates):
    header, *rows = CLEAN.splitlines()
    rows = [f"{row.rpartition(',')[0]},{date}" for row, date in zip(rows, dates, strict=True)]
    return "\n".join([header, *rows])


FORMS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "title rows": "Ratings, all of them\n\nExported today,,,\n" + CLEAN,
    "blank rows": CLEAN.replace("\n", "\n\n,,,\n \n"),
    "totals footer": CLEAN + "Total,,15.5\n",
    "padded cells": CLEAN.replace(",", " , "),
    "trailing separators": CLEAN.replace(":00\n", ":00,\n"),
    "other names": CLEAN.replace("userId,movieId", "Customer ID,PRODUCT_ID"),
    "epoch seconds": dated(1705140000, 1704209400, 1706918400, 1706745600),
    "epoch milliseconds": dated(1705140000000, 1704209400000, 1706918400000, 1706745600000),
    "Excel dates": dated(45304.4166667, 45293.6458333, 45325, 45323),
    "day first": dated("13.01.2024 10:00", "02.01.2024 15:30", "03.02.2024", "01.02.2024"),
    "month first": dated("1/13/24 10:00 AM", "1/2/24 3:30 PM", "2/3/24 12:00 AM", "2/1/24"),
    "zones": dated("2024-01-13 05:00:00 -0500", "2024-01-02T15:30Z", "2024-02-03", "2024/02/01"),
    "month names": dated("13 Jan 2024 10:00", "Jan 2 2024 3:30 pm", "03-Feb-2024", "1 Feb 2024"),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_file_as_people_save_it_reads_as_the_clean_one(read, form):
    assert histories(read(FORMS[form])) == EXPECTED


def test_gzip(read):
    assert histories(read(gzip.compress(CLEAN.encode()), "orders.csv.gz")) == EXPECTED


def test_numbers_in_parquet_mean_their_decimal_text(tmp_path):
    pq.write_table(pa.table({"user_id": [1, 2], "item_id": [5863.0, 1e12]}), tmp_path / "a.parquet")
    found = histories(load_dataset(tmp_path / "a.parquet", Reading()))
    assert found == {"1": [("5863", 1, 0)], "2": [("1000000000000", 1, 0)]}


def test_dates_that_could_go_either_way_need_the_option(read):
    content = dated("01/02/2024", "01/03/2024", "01/04/2024", "01/05/2024")
    with pytest.raises(DataError, match=r"line 2: '01/02/2024'.*--date-order"):
        read(content)
    assert histories(read(content, date_order="day-first"))["ann"][0][2] == 1706745600


def test_repeats_count_once_at_their_latest_place_unless_a_dislike_cancels_them(read):
    rows = "u,a,5,1\nu,b,5,2\nu,a,5,3\nu,b,1,4\nu,c,1,5\nu,c,5,6\n"
    found = histories(read("user_id,item_id,rating,position\n" + rows))
    assert found == {"u": [("a", 1, 3), ("b", 0, 4), ("c", 1, 6)]}


def test_skipped_rows_are_counted_with_their_lines(read):
    tally = read(CLEAN + "\nbob,1,5,2024-01-01,extra\n,1,5,2024-01-01\nbob,1,good,2024-01-01\n")
    lines = {why: reason.lines for why, reason in tally.tallies[0].skipped.items()}
    assert lines == {
        "blank": [6],
        "with more cells than the header": [7],
        "without a user": [8],
        "with an unreadable rating": [9],
        "rated under 4: seen, not liked": [3],
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("user_id,item_id\n", "no row"),
        ("who,what\n1,2\n", "no user_id column.*Its columns are: who, what"),
        ("user_id,product_id,article_id\n1,2,3\n", "could each be the item_id"),
        ("user_id,item_id,rating\n" + "1,2,x\n" * 5, "Too many rows are unreadable"),
        ('user_id,item_id,rating\n1,"2,5\n1,3,5\n2,3,5\n', "quote is never closed"),
        (bytes(range(256)), "not text"),
    ],
)
def test_a_bad_file_gets_its_cause(read, content, message):
    with pytest.raises(DataError, match=message):
        read(content)
