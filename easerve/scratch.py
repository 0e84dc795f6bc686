"""Work space for kernels, so that no call pays to allocate an entry for each item."""

import threading

import numpy as np
from numpy.typing import DTypeLike

from easerve.arrays import Array

_own = threading.local()


def zeros(name: str, size: int, dtype: DTypeLike) -> Array:
    """This thread's array of at least that size. Its user leaves it zeroed again."""
    array = getattr(_own, name, None)
    if array is None or len(array) < size:
        array = np.zeros(size, dtype)
        setattr(_own, name, array)
    return array


def slots(item_count: int) -> Array:
    """For numbering a few items among many. 0 stands for none."""
    return zeros("slots", item_count, np.int32)
