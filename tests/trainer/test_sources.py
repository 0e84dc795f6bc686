"""Every kind of source gives what the clean CSV file gives."""

import csv
import gzip
import json
import os
import zipfile
from datetime import datetime

import openpyxl
import pytest
import sqlalchemy as sql

from easerve.errors import DataError
from easerve.settings import Settings
from tests.servers import PASSWORD, Postgres
from tests.trainer.test_reading import CLEAN, EXPECTED, histories
from trainer.dataset.loading import load_dataset
from trainer.pipeline import train
from trainer.recipe import Fitting, Reading, Recipe

HEADER, *_ROWS = csv.reader(CLEAN.splitlines())
ROWS = [
    (user, 7 if item == "7" else item, float(rating), datetime.fromisoformat(moment))
    for user, item, rating, moment in _ROWS
]
QUERY = "select * from ratings where 'a:b' like 'a%'"


def fill(url):
    kinds = sql.Text, sql.Text, sql.Numeric(2, 1), sql.DateTime
    table = sql.Table("ratings", sql.MetaData(), *map(sql.Column, HEADER, kinds))
    engine = sql.create_engine(url)
    with engine.begin() as connection:
        table.create(connection)
        connection.execute(table.insert().values([(u, str(i), *rest) for u, i, *rest in ROWS]))
    engine.dispose()


def test_json_lines_with_mixed_types(tmp_path):
    lines = [json.dumps(dict(zip(HEADER, row, strict=True)), default=str) for row in ROWS]
    path = tmp_path / "a.jsonl.gz"
    path.write_bytes(gzip.compress("\n".join([*lines, "", "{broken"]).encode()))
    data = load_dataset(path, Reading())
    assert histories(data) == EXPECTED
    assert data.tallies[0].skipped["that do not fit the columns"].lines == [6]


def test_a_workbook_with_a_cover_sheet_title_rows_and_typed_cells(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["About this export"])
    for name, rows in (("January", ROWS[:2]), ("February", ROWS[2:])):
        sheet = book.create_sheet(name)
        for row in (["Ratings"], [], HEADER, *rows, ["Total", None, 15.5]):
            sheet.append(row)
    book.save(tmp_path / "a.xlsx")
    assert histories(load_dataset(tmp_path / "a.xlsx", Reading())) == EXPECTED


def test_a_pattern_reads_every_file_whatever_its_form(tmp_path):
    header, *rows = CLEAN.splitlines(keepends=True)
    (tmp_path / "part-1.csv").write_text(header + "".join(rows[:1]))
    (tmp_path / "part-2.csv").write_text((header + "".join(rows[1:])).replace(",", ";"))
    assert histories(load_dataset(tmp_path / "part-*.csv", Reading())) == EXPECTED
    (tmp_path / "part-3.csv").write_text("user_id,item_id\n1,2\n")
    with pytest.raises(DataError, match="same columns"):
        load_dataset(tmp_path / "part-*.csv", Reading())


def test_sqlite(tmp_path):
    fill("sqlite:///a.db")
    assert histories(load_dataset("sqlite:///a.db", Reading(query=QUERY))) == EXPECTED
    with pytest.raises(DataError, match="no such table"):
        load_dataset("sqlite:///a.db", Reading(query="select * from missing"))


def test_postgresql_and_its_password_is_stored_nowhere(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", dict(os.environ))
    with Postgres() as server:
        url = server.url
        fill(url)
        fitting = Fitting(set=["min_users=1"])
        recipe = Recipe(interactions=url, reading=Reading(query=QUERY), fitting=fitting)
        assert histories(load_dataset(recipe.interactions, recipe.reading)) == EXPECTED
        train(recipe, Settings(home=tmp_path))
        for path in tmp_path.rglob("*.*"):
            assert PASSWORD.encode() not in path.read_bytes()
        del os.environ["EASERVE_INTERACTIONS_PASSWORD"]
        with pytest.raises(DataError, match="read from EASERVE_INTERACTIONS_PASSWORD"):
            train(recipe, Settings(home=tmp_path))


@pytest.mark.parametrize("wrap", [lambda rows: rows, lambda rows: {"count": 4, "ratings": rows}])
@pytest.mark.parametrize("indent", [None, 2])
def test_a_json_array(tmp_path, wrap, indent):
    records = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
    (tmp_path / "a.json").write_text(json.dumps(wrap(records), default=str, indent=indent))
    assert histories(load_dataset(tmp_path / "a.json", Reading())) == EXPECTED


def test_a_zip_as_a_mac_makes_it(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("export/orders.csv", CLEAN)
        archive.writestr("__MACOSX/export/._orders.csv", b"\0\5")
    assert histories(load_dataset(tmp_path / "a.zip", Reading())) == EXPECTED


def test_each_file_may_hold_one_kind_of_event(tmp_path):
    (tmp_path / "log-product_views.csv").write_text("user_id,item_id\nu,a\nu,b\nu,c\n")
    (tmp_path / "log-add_to_carts.csv").write_text("user_id,item_id\nu,b\n")
    (tmp_path / "log-orders-2024.csv").write_text("user_id,item_id,quantity\nu,c,2\n")
    expected = {"u": [("a", pytest.approx(0.2), 0), ("b", 0.5, 0), ("c", 1, 0)]}
    assert histories(load_dataset(tmp_path / "log-*", Reading())) == expected
    (tmp_path / "log-shares.csv").write_text("user_id,item_id\nu,d\n")
    with pytest.raises(DataError, match="--event-weight log-shares=0"):
        load_dataset(tmp_path / "log-*", Reading())
    assert (
        histories(load_dataset(tmp_path / "log-*", Reading(event_weight=["log-shares=0"])))
        == expected
    )


def test_several_files_can_be_named_and_are_retrained_on(shop, tmp_path):
    (tmp_path / "views.csv").write_text("user_id,item_id,timestamp\nnew,tea-0,1700000000\n")
    assert not shop.command("train", shop.orders, "views.csv")
    assert shop.retrain().counts["users"] == 91
