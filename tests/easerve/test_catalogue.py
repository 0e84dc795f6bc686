import numpy as np
import pyarrow as pa
from hypothesis import given

from easerve.catalogue import column
from easerve.catalogue.catalogue import Catalogue
from easerve.catalogue.edits import Edit
from easerve.catalogue.listing import Listing
from tests.matrices import randoms

VALUES = {"price": [1.5, 9.0], "title": ["a", "b"], "colours": [["red"], []], "stock": [0.0, 2.0]}


@given(random=randoms)
def test_edits_one_by_one_give_what_plain_dictionaries_do(random):
    rows = {f"i{n}": {"price": float(n), "title": f"t{n}"} for n in range(10)}
    table = pa.Table.from_pylist([{"item_id": i} | row for i, row in rows.items()])
    edits, chunk, column.CHUNK = {}, column.CHUNK, 4
    try:
        catalogue = Catalogue.of(Listing(table, np.ones(10, bool), np.ones(10, bool)))
        for time in range(30):
            item_id, name = f"i{random.integers(15)}", str(random.choice(list(VALUES)))
            value = [*VALUES[name], None][random.integers(3)]
            edit = edits.get(item_id, Edit(added=item_id not in rows))
            edits[item_id] = edit.changed(random.random() < 0.2, {name: value}, None, time)
            catalogue = catalogue.edited({item_id: edits[item_id]})
        found = {row.pop("item_id"): row for row in catalogue.table.to_pylist()}
    finally:
        column.CHUNK = chunk
    assert found.keys() == {*rows, *edits}
    for item_id, fields in found.items():
        edit = edits.get(item_id, Edit())
        expected = rows.get(item_id, {}) | {name: value for name, (value, _) in edit.fields.items()}
        assert {n: v for n, v in fields.items() if v is not None and n != "in_stock"} == expected
        is_available = not edit.hidden and expected.get("stock") != 0
        assert catalogue.available[catalogue.index[item_id]] == is_available
