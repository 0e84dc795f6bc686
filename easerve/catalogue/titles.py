"""A number for each title, so that a list can avoid showing one title twice."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from easerve.arrays import Array, read_only
from easerve.kernels import kernel

NO_TITLES = read_only(np.empty(0, np.uint64))


def title_keys(titles: pa.Array) -> Array:
    """Equal apart from case, spaces and accents' form. An item without a title has 0."""
    texts = pc.utf8_lower(titles.cast(pa.string()).fill_null(""))
    if not pc.all(pc.string_is_ascii(texts)).as_py():
        texts = pc.utf8_normalize(texts, "NFKC")
    _, offsets, content = texts.buffers()
    starts = np.frombuffer(offsets, np.int32, len(texts) + 1, 4 * texts.offset)
    return read_only(_hashes(read_only(starts), read_only(np.frombuffer(content or b"", np.uint8))))


def titles_in(items: pa.Table) -> Array:
    has_titles = "title" in items.column_names and len(items)
    return title_keys(items["title"].combine_chunks()) if has_titles else NO_TITLES


@kernel
def _hashes(starts: Array, content: Array) -> Array:
    keys = np.zeros(len(starts) - 1, np.uint64)
    for row in range(len(keys)):
        for byte in content[starts[row] : starts[row + 1]]:
            if byte > 32:  # FNV-1a
                keys[row] = (keys[row] ^ np.uint64(byte)) * np.uint64(0x100000001B3)
    return keys
