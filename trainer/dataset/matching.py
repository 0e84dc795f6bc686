"""Which listed item each id of the orders stands for."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from easerve.arrays import Array, as_mask, places_in
from easerve.catalogue.listing import Listing
from easerve.errors import DataError
from trainer.read.interactions import Interactions


def matched(rows: Interactions, listing: Listing) -> Interactions:
    """With the listing's own id for each item that can be told. The last tally says how."""
    ids, notes = rows.item_ids, rows.tallies[-1].notes
    found = listing.rows_of(ids).copy()

    def adopt(among: Array, others: Array, how: str) -> None:
        if len(changed := among[(others >= 0) & (others != found[among])]):
            found[among] = np.where(others >= 0, others, found[among])
            example = f"{ids[changed[0]].as_py()!r} is {listing.ids[found[changed[0]]].as_py()!r}"
            notes.append(f"{len(changed):,} item ids were matched {how}: {example}.")

    if len(listing) and len(unknown := np.flatnonzero(found < 0)):
        adopt(unknown, _by_spelling(ids.take(unknown), listing), "apart from case or leading zeros")
    if rows.item_names is not None and "title" in listing.items.column_names:
        names = pc.if_else(pc.equal(rows.item_names, ""), ids, rows.item_names)
        in_doubt = (found < 0) | as_mask(pc.is_in(ids, _shared_skus(listing)))
        has_name = as_mask(pc.not_equal(rows.item_names, "")) | (
            "item_id" not in rows.tallies[0].columns
        )
        if len(doubtful := np.flatnonzero(in_doubt & has_name)):
            adopt(doubtful, _by_name(names.take(doubtful), listing), "by the line's name")
    own = listing.ids.take(pa.array(found, mask=found < 0))
    return replace(rows, item_ids=pc.coalesce(own, ids))


def _by_spelling(ids: pa.Array, listing: Listing) -> Array:
    known = pa.concat_arrays([listing.ids, listing.aliases["alias"].combine_chunks()])
    owners = np.append(np.arange(len(listing)), listing.aliases["item"].to_numpy())
    keys, wanted = _folded(known), _folded(ids)
    first, last = _first_and_last(keys, wanted, owners)
    for place in np.flatnonzero(first != last)[:1]:
        spellings = known.filter(pc.equal(keys, wanted[place])).to_pylist()
        raise DataError(
            f"The item id {ids[place].as_py()!r} is not in the items file, and could be any of "
            f"{', '.join(map(repr, spellings))}. Export both files again, with the ids as text."
        )
    return first


def _folded(ids: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(pc.utf8_lower(ids), r"^0+(\d+)$", r"\1")


def _by_name(names: pa.Array, listing: Listing) -> Array:
    """A line is named by its product's title, with any variant after a dash."""
    titles = pc.utf8_lower(listing.items["title"].combine_chunks())
    found, names = listing.rows_of(names).copy(), pc.utf8_lower(names)
    for _ in range(3):
        first, last = _first_and_last(titles, names, np.arange(len(listing)))
        found = np.where((found < 0) & (first == last), first, found)
        # A title that two products share must not be shortened into a third's.
        names = pc.if_else(
            first >= 0, names, pc.replace_substring_regex(names, r"^(.*) - .*$", r"\1")
        )
    return found


def _shared_skus(listing: Listing) -> pa.Array:
    counts = listing.variants.group_by("variant_id").aggregate([("item", "count_distinct")])
    return (
        counts["variant_id"].filter(pc.greater(counts["item_count_distinct"], 1)).combine_chunks()
    )


def _first_and_last(keys: pa.Array, wanted: pa.Array, owners: Array) -> tuple[Array, Array]:
    """The lowest and the highest owner of each wanted key, or -1."""
    order = np.argsort(owners, kind="stable")
    first, last = (
        np.append(owners[o], -1)[places_in(keys.take(o), wanted)] for o in (order, order[::-1])
    )
    return first, last
