"""Items that have plainly stopped selling, which only an items file would otherwise tell.

Time is counted in the shop's own events, so a quiet month counts for little. For an item whose n
buyers came over a span A, and none in the span G since, the chance of such a silence at its own
earlier rate is (A / (A + G))^(n − 1).
"""

from collections.abc import Callable

import numpy as np

from easerve.activity.sales import Sales
from easerve.arrays import Array
from easerve.clock import DAY

# Sales come in bursts, so a short silence has to be far less likely than a long one.
SILENCES = {45: 1e-6, 90: 1e-2, 180: 0.3}  # days, and the most chance


def stopped(sales: Sales, buyers: Array, ages: Callable[[Array], Array], end: float) -> Array:
    """`ages` gives the share of the log that is newer than each time."""
    first, last = ages(sales.first).astype(float), ages(sales.last)
    chances = ((first - last + 1e-6) / (first + 1e-6)).clip(0, 1) ** np.maximum(buyers - 1, 0)
    days = (end - sales.last) / DAY
    found = [(days >= least) & (chances < most) for least, most in SILENCES.items()]
    return np.logical_or.reduce(found) & np.isfinite(days)
