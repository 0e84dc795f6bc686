"""NumPy arrays: their type, their pieces, and Arrow columns seen as them."""

from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


def read_only(array: Array) -> Array:
    """A view with the type that a memory map has, so that one compiled kernel serves both."""
    view = array.view()
    view.flags.writeable = False
    return view


class Frozen:
    """For a frozen dataclass of arrays, each of which a version stores as one file."""

    def __post_init__(self) -> None:
        for name, array in vars(self).items():
            object.__setattr__(self, name, read_only(array))


def spans(count: int, size: int) -> list[slice]:
    """`range(count)` in pieces of at most `size`."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def offsets_of(lengths: Array) -> Array:
    """Where each of these runs starts when they are laid end to end, and where the last ends."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def ranges(starts: Array, lengths: Array) -> Array:
    """`range(start, start + length)` for each pair, laid end to end."""
    offsets = offsets_of(lengths)
    return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths)


def places_of(items: Array, item_count: int) -> Array:
    """Where each number below `item_count` stands among `items`, or -1."""
    places = np.full(item_count, -1, np.int32)
    places[items] = np.arange(len(items))
    return places


def places_in(known: pa.Array, ids: pa.Array) -> Array:
    """Where each id stands in `known`, or -1."""
    return pc.index_in(ids, value_set=known).fill_null(-1).to_numpy()


def as_mask(column: pa.Array) -> Array:
    """A missing value is false."""
    return column.fill_null(False).to_numpy(zero_copy_only=False)


def as_floats(column: pa.Array) -> Array:
    """A missing value is NaN."""
    return column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
