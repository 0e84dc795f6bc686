"""Who is one person. Ids and addresses that stand together in an export name the same user."""

import numpy as np
import pyarrow as pa

from easerve.activity.users import People, user_keys
from easerve.arrays import Array


def people_among(
    keys: Array, addresses: pa.Table | None, secret: bytes, erased: Array
) -> tuple[People, Array]:
    """Those who are not erased, and the user whom each key names, or -1."""
    ids = others = np.empty(0, "S16")
    if addresses:
        ids, others = (user_keys(column.to_pylist(), secret) for column in addresses.columns)
        pairs = np.unique(np.stack([others, ids], 1).view("S32")).view("S16").reshape(-1, 2)
        others, ids = pairs.T
        # A guest's orders join those of the one customer who has that address.
        first, last = (others.searchsorted(keys, side) for side in ("left", "right"))
        keys = np.where(last - first == 1, ids[np.minimum(first, len(ids) - 1)], keys)
    distinct, numbers = np.unique(keys, return_inverse=True)
    has_rows = np.isin(ids, distinct)
    people = People(
        distinct, others[has_rows], distinct.searchsorted(ids[has_rows]).astype(np.int32)
    )
    if not len(erased):
        return people, numbers.astype(np.int32)
    marked = people.named(erased)[0]
    places = np.where(marked, -1, np.cumsum(~marked) - 1).astype(np.int32)
    return people.without(marked), places[numbers]
