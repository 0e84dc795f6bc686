import pytest

from tests.shops import WITH_KEY, ids


def found(client, q, path="/search", **options):
    return ids(client.get(path, params={"q": q, "limit": 50}, **options).json())


def test_search_finds_available_items_by_public_words_only(client, shop):
    client.patch("/items/tea-2", json={"hidden": True}, headers=WITH_KEY)
    assert sorted(found(client, "NO. 2")) == ["bike-2", "book-2"]
    assert found(client, "%") == found(client, "tea-2") == []
    assert found(client, "tea no 2", "/items", headers=WITH_KEY) == ["tea-2"]
    assert found(client, "nothing", "/items", headers=WITH_KEY) == []
    assert client.get("/search").json()["fields"] == ["item_id", "title"]
    with shop.client(public_fields="") as closed:
        assert (found(closed, "no."), found(closed, "tea-1")) == ([], ["tea-1"])


def test_titles_are_found_as_people_type_them(client):
    titles = {
        "tea-0": "Kitchen Kit",
        "tea-1": "Make It Work",
        "tea-7": "It (2017)",
        "tea-8": "IT",
        "bike-1": "Léon",
        "bike-2": "Don’t Look",
        "bike-3": "Baker's Straße",
        "bike-4": "コーヒー豆ガラス",
        "face-1234": "Plate",
    }
    changes = [{"item_id": i, "fields": {"title": title}} for i, title in titles.items()]
    client.patch("/items", json={"items": changes}, headers=WITH_KEY)
    expected = {
        "it": ["tea-7", "tea-8", "tea-1", "tea-0"],
        "leon": ["bike-1"],
        "LE\u0301ON": ["bike-1"],
        "don't": ["bike-2"],
        "dont look": ["bike-2"],
        "baker’s strasse": ["bike-3"],
        "ガラス": ["bike-4"],
        "face": [],
        "face-1234": ["face-1234"],
    }
    assert {q: found(client, q) for q in expected} == expected


@pytest.mark.parametrize(
    ("near", "values"), [("", ["bike", "book", "tea"]), ("TEA", ["tea"]), ("bok", ["book"])]
)
def test_a_fields_values_are_given_only_to_those_who_may_use_it(client, near, values):
    assert client.get("/fields/aisle").json()["code"] == "unknown_field"
    assert [field["name"] for field in client.get("/fields").json()["fields"]] == ["title"]
    answer = client.get("/fields/aisle", params={"near": near}, headers=WITH_KEY).json()
    assert (sorted(answer["values"]), answer["distinct"]) == (values, 3)
