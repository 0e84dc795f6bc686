"""The parts of a version in format 1, as format 2 has them."""

from typing import Any

import numpy as np
import pyarrow as pa

from easerve.activity.kinds import EventKind, meaning_of
from easerve.arrays import Array
from easerve.catalogue.listing import Listing
from easerve.catalogue.tag_index import TagIndex
from easerve.catalogue.tag_vectors import TagVectors
from easerve.catalogue.tags import tag_columns
from easerve.registry.manifest import Manifest


def upgraded(manifest: Manifest, parts: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
    old, reading = parts["catalogue"], manifest.recipe["reading"]
    items, aliases = old["items"], old["aliases"]
    in_file = manifest.reading[-1]["columns"] if reading["items"] else {}
    listing = Listing(
        items,
        old["listed"] & bool(reading["items"]),
        old["offered"],
        aliases.append_column("variant_id", pa.nulls(len(aliases), pa.string())),
        from_orders=tuple(
            n for n in ("title", "price") if n in items.schema.names and n not in in_file
        ),
    )
    excluded = listing.rows_of(pa.array(reading["exclude_item"], pa.string()))
    histories, tags = parts["histories"], tag_columns(items, {})
    return parts | {
        "catalogue": {
            "listing": listing,
            "popularity": old["popularity"],
            "buyers": np.bincount(
                histories["items"][histories["weights"] > 0], minlength=len(items)
            ),
            "excluded": excluded[excluded >= 0],
        },
        "tags": vars(TagIndex.of(tags, old["popularity"])),
        "tag_vectors": vars(TagVectors.of(tags, len(items))),
        "histories": histories | {"kinds": _kinds(histories["weights"], manifest)},
    }


def _kinds(weights: Array, manifest: Manifest) -> Array:
    """Format 1 kept only each entry's weight."""
    kinds = np.full(len(weights), EventKind.PURCHASE, np.uint8)
    for name in ("view", "cart", "dislike"):
        if (meaning := meaning_of(name, manifest.event_weights)) and meaning.weight != 1:
            kinds[weights == np.float32(meaning.weight)] = meaning.kind
    return kinds
