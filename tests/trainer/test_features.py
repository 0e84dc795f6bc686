import pyarrow as pa
import pytest

from easerve.catalogue.tags import tag_columns
from easerve.errors import DataError, SettingsError
from tests.shops import write_csv
from trainer.dataset.loading import load_dataset
from trainer.read.items import read_items
from trainer.recipe import Reading


def groups(values, **weights):
    """The items that share each tag."""
    items = pa.table({"item_id": list(map(str, range(len(values)))), "x": values})
    return sorted(
        row.nonzero()[0].tolist()
        for column in tag_columns(items, weights)
        for row in column.matrix.toarray()
    )


def field(tmp_path, values, **options):
    path = write_csv(tmp_path / "items.csv", [("id", "x"), *enumerate(values)])
    return read_items(str(path), Reading(**options))[0].items["x"].to_pylist()


def test_a_category_needs_two_items_in_any_case():
    assert groups(["Tea", "tea", "bike", None]) == [[0, 1]]
    assert groups([["a", "b", "a"], ["b"], ["a"], None]) == [[0, 1], [0, 2]]


def test_words_are_kept_on_three_items_to_a_quarter_of_them():
    titles = [f"The {'Red, ' * (n < 3)}{'blue ' * (n > 9)}thing no{n}" for n in range(12)]
    assert groups(titles) == [[0, 1, 2]]


def test_numbers_and_links_become_tags_only_on_request():
    assert groups([1.0, 1.0, 9.0, 9.0]) == []
    assert groups(["https://a.example/x"] * 4) == []
    assert groups([1.0, 1.0, 9.0, 9.0], x=1) == [[0, 1], [2, 3]]
    with pytest.raises(SettingsError, match="no such column"):
        groups(["a"], y=1)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["1.5", "", "$1,200.00"], [1.5, None, 1200]),
        (["1,5", "1.200,00 €"], [1.5, 1200]),
        (["007", "12"], ["007", "12"]),
        (["Yes", "no", ""], [True, False, None]),
        (["a|b", "b", "a| c"], [["a", "b"], ["b"], ["a", "c"]]),
        (["red, blue", "blue", "red"], [["red", "blue"], ["blue"], ["red"]]),
        (["<p>Soft &amp; warm</p>", "a < b"], ["Soft & warm", "a < b"]),
        (["Matrix, The", "Heat", "Alien"], ["Matrix, The", "Heat", "Alien"]),
    ],
)
def test_fields_get_their_type(tmp_path, values, expected):
    assert field(tmp_path, values) == expected


def test_a_number_that_could_go_either_way_needs_the_option(tmp_path):
    with pytest.raises(DataError, match="--decimal"):
        field(tmp_path, ["1,200", "7"])
    assert field(tmp_path, ["1,200", "7"], decimal="point") == [1200, 7]


def test_only_listed_items_are_recommended_but_others_count_in_histories(shop):
    write_csv(shop.products, [("item_id",), ("tea-1",), ("bike-1",)])
    model = shop.train("ease")
    answer = model.recommend(history=["tea-0"], limit=10)
    assert [(item["item_id"], item["source"]) for item in answer["items"]] == [
        ("tea-1", "model"),
        ("bike-1", "popular"),
    ]


def test_files_that_share_no_id_are_refused(shop):
    write_csv(shop.products, [("item_id",), ("other",)])
    with pytest.raises(DataError, match="same ids"):
        shop.train()


def test_user_weights_come_from_a_file(shop, tmp_path):
    path = write_csv(tmp_path / "w.csv", [("user_id", "weight"), ("user0@example.com", 2.5)])
    weights = load_dataset(shop.orders, Reading(user_weights=path)).user_weights
    assert weights.tolist() == [2.5] + [1] * 89
    write_csv(path, [("user_id", "weight"), ("user0@example.com", -1)])
    with pytest.raises(DataError, match="line 2"):
        load_dataset(shop.orders, Reading(user_weights=path))


def test_a_title_under_a_longer_name_and_authors_who_stay_whole(tmp_path):
    authors = ["Ann Lee", "Ann Roy", "Bo Lee, Ann Lee", "Lee, Cy", "Di Lee"]
    rows = [(n, "x", f"Book {n}", author) for n, author in enumerate(authors)]
    path = write_csv(
        tmp_path / "items.csv", [("ISBN", "SEO Title", "Book-Title", "Book-Author"), *rows]
    )
    items = read_items(str(path), Reading())[0].items
    assert items["title"][1].as_py() == "Book 1"
    (tags,) = (column for column in tag_columns(items, {}) if column.name == "book_author")
    assert tags.matrix.toarray().tolist() == [[1, 0, 1, 0, 0]]
    assert "lee, cy" in tags.tags.to_pylist()


def test_titles_without_spaces_give_tags():
    titles = [
        "静岡の緑茶",
        "緑茶ティーバッグ",
        "有機緑茶500g",
        *(chr(0x4E00 + n) * 3 for n in range(12)),
    ]
    (tags,) = tag_columns(pa.table({"item_id": titles, "title": titles}), {})
    assert tags.matrix.indices.tolist() == [0, 1, 2]


def test_a_date_as_a_spreadsheets_day_number_and_a_rule_under_the_rows(tmp_path):
    (tmp_path / "items.csv").write_text("id,added,sold\na,45060,45060\n-----\n")
    (item,) = read_items("items.csv", Reading())[0].items.to_pylist()
    assert (f"{item['added']:%F}", item["sold"]) == ("2023-05-14", 45060)


def test_json_as_python_writes_a_missing_number(tmp_path):
    (tmp_path / "items.json").write_text('[{"id": "a", "price": NaN}, {"id": "b", "price": 2}]')
    assert read_items("items.json", Reading())[0].items["price"].to_pylist() == [None, 2]
