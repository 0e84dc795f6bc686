import gzip

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from easerve.errors import DataError, SettingsError
from trainer.dataset.loading import load_dataset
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
    ids, found = data.listing.items["item_id"].to_pylist(), {}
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
    "double colons": CLEAN.replace(",", "::"),
    "totals with an item cell": CLEAN + "Grand total,3,15.5,\n",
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
    "seconds and milliseconds": dated(1705140000, 1704209400000, 1706918400, 1706745600000),
    "digits only": dated(20240113100000, 20240102153000, 20240203000000, 20240201000000),
    "named zones": dated(
        "2024-01-13 02:00 PST", "Jan 2 2024 10:30 EST", "2024-02-03 01:00 CET", "2024-02-01"
    ),
    "the header again": CLEAN + CLEAN.partition("\n")[0],
    "other ratings": CLEAN.replace("rating", "Book-Rating"),
    "month names": dated("13 Jan 2024 10:00", "Jan 2 2024 3:30 pm", "03-Feb-2024", "1 Feb 2024"),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_file_as_people_save_it_reads_as_the_clean_one(read, form):
    assert histories(read(FORMS[form])) == EXPECTED


def test_gzip(read):
    assert histories(read(gzip.compress(CLEAN.encode()), "orders.csv.gz")) == EXPECTED


def test_without_a_header_columns_are_named_by_position(read):
    columns = ["user_id=1", "item_id=2", "rating=3", "timestamp=4"]
    rows = CLEAN.partition("\n")[2]
    for content in (rows, rows.replace(",", "::"), rows.replace(",", "\t"), CLEAN):
        assert histories(read(content, column=columns)) == EXPECTED
    with pytest.raises(DataError, match="by its number"):
        read(rows)


def test_a_customer_ranks_before_a_session_and_that_before_an_order(read):
    content = "Order ID,Session ID,Customer ID,SKU\n1,s,c,a\n2,s,,b\n3,,NULL,c\n4,,,d\n"
    assert list(histories(read(content))) == ["c", "order:3", "order:4", "session:s"]


def test_returns_cancel_a_purchase_only_when_nothing_is_left(read):
    rows = "u,a,2,1\nu,a,-1,2\nu,b,2,3\nu,b,-2,4\nu,c,0,5\n"
    found = histories(read("user_id,item_id,quantity,position\n" + rows))
    assert found == {"u": [("a", 1, 1), ("b", 0, 4), ("c", 0, 5)]}


def test_the_strongest_event_counts_and_weights_can_be_set(read):
    content = "user_id,item_id,event\nu,a,view\nu,a,Purchase\nu,b,add_to_cart\nu,c,share\n"
    found = histories(read(content, event_weight=["Share=0.25"]))
    assert found == {"u": [("a", 1, 0), ("b", 0.5, 0), ("c", 0.25, 0)]}


def test_the_top_of_a_ten_point_scale_is_a_like(read):
    found = histories(read("user_id,item_id,rating\nu,a,7\nu,b,8\nu,c,\n"))
    assert found == {"u": [("a", 0, 0), ("b", 1, 0), ("c", 1, 0)]}


def test_a_window_keeps_the_latest_days_despite_a_date_in_the_future(read):
    found = histories(read(CLEAN + "bob,1,5,2924-01-01\n", window_days=5))
    assert (found["Zoë"], "ann" in found) == (EXPECTED["Zoë"], False)


def test_a_file_past_the_memory_allowed_is_refused_while_reading(shop):
    with pytest.raises(SettingsError, match="does not fit in --memory"):
        load_dataset(shop.orders, Reading(), memory=1000)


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
        "that do not fit the columns": [7],
        "without a user": [8],
        "with an unreadable rating": [9],
        "rated under 4: seen only": [3],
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


def test_an_unknown_event_among_others_stops_the_run_with_the_option_to_paste(read):
    content = "user_id,item_id,event\nu,a,view\nu,b,veiw\nv,b,veiw\nu,c,Product Shared\n"
    with pytest.raises(
        DataError, match=r"(?s)veiw: 2 \(unknown\).*--event-weight 'Product Shared=0'"
    ):
        read(content)
    data = read(content, event_weight=["veiw=view", "Product Shared=0"])
    assert histories(data) == {"u": [("a", 0.2, 0), ("b", 0.2, 0)], "v": [("b", 0.2, 0)]}
    assert "2 of event veiw: a view, of weight 0.2" in str(data.tallies[0])
    assert histories(read("user_id,item_id,event\nu,a,borrow\n")) == {"u": [("a", 1, 0)]}


def test_a_weight_of_zero_for_views_cancels_no_purchase(read):
    content = "user_id,item_id,event,position\nu,a,purchase,1\nu,a,view,2\nu,b,view,3\n"
    assert histories(read(content, event_weight=["view=0"])) == {"u": [("a", 1, 2), ("b", 0, 3)]}


def test_the_summary_has_the_dates_the_future_and_the_unused_columns(read):
    rows = "u,a,2024-01-02,web\nu,b,2024-03-04,app\nv,a,2024-01-09,web\nv,c,2961-01-01,web\n"
    data = read("user_id,item_id,date,channel\n" + rows)
    assert data.listing.ids.to_pylist() == ["a", "b"]
    for line in (
        "not used: channel",
        "1 dated in the future (line 5)",
        "from 2024-01-02 to 2024-03-04",
    ):
        assert line in str(data.tallies[0])


def rated(name, values):
    rows = (f"u{n % 7},i{n % 5},{values[n % len(values)]}\n" for n in range(35))
    return f"user_id,item_id,{name}\n" + "".join(rows)


def test_a_column_that_could_be_ratings_stops_the_run(read):
    with pytest.raises(DataError, match="--column rating=Feedback"):
        read(rated("Feedback", [1, 5, 9]))
    assert read(rated("Feedback", [1, 5, 9]), column=["rating=Feedback"]).item_users.sum() == 11
    assert read(rated("Feedback", [1, 5, 9]), column=["rating=none"]).item_users.sum() == 35
    assert read(rated("aisle", range(5))).item_users.sum() == 35  # it belongs to the item


def test_a_column_of_statuses_or_events_is_known_by_its_values(read):
    assert read(rated("Zustand", ["Abgeschlossen", "Storniert"])).item_users.sum() == 18
    assert set(read(rated("behaviour", ["pv", "buy"])).log.weights) == {np.float32(0.2), 1}


@pytest.mark.parametrize("name", ["visits", "Play count", "hours"])
def test_more_visits_are_a_stronger_like(read, name):
    found = histories(read(f"user_id,item_id,{name}\nu,a,1\nu,b,8\nu,c,60\nu,d,0\n"))["u"]
    once, some, many, never = (weight for _, weight, _ in found)
    assert 0 == never < once < some < many == 1


@pytest.mark.parametrize(
    ("encoding", "title"),
    [
        ("cp1251", "Зелёный чай"),
        ("cp1250", "Żółta herbata świeża"),
        ("cp1252", "Café crème"),
        ("gbk", "绿茶自行车"),
    ],
)
def test_a_few_words_in_a_legacy_encoding_are_read_right(read, encoding, title):
    rows = "".join(f"u{n},i{n},{'Mug' if n else title}\n" for n in range(200))
    data = read(f"user_id,item_id,title\n{rows}".encode(encoding))
    assert data.listing.items["title"][0].as_py() == title


def test_many_bad_rows_can_be_skipped_on_purpose_and_every_files_errors_come_at_once(
    read, tmp_path
):
    content = CLEAN + "bob,1,5,never\n" * 5
    (tmp_path / "items.csv").write_text("what,title\n1,a\n")
    with pytest.raises(DataError, match=r"(?s)--skip-bad-rows.*items.csv has no item_id"):
        read(content, items="items.csv")
    assert histories(read(content, skip_bad_rows=True)) == EXPECTED
