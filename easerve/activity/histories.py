"""Many users' histories, laid end to end."""

from dataclasses import dataclass

import numpy as np

from easerve.activity.kinds import FROM_BROWSER
from easerve.arrays import Array, offsets_of, ranges
from easerve.kernels import kernel


@dataclass(slots=True)  # never changed, but a frozen one takes three times as long to make
class Histories:
    """User u owns entries `offsets[u]:offsets[u + 1]`, oldest first.

    An entry of weight 0 (a disliked or excluded item) counts as seen and adds nothing to scores.
    A log has the same form, with an entry for each event. A history has one for each item.
    """

    offsets: Array  # int64
    items: Array  # int32
    weights: Array  # float32
    times: Array  # float64: epoch seconds or a position; all 0 where there is no order
    kinds: Array  # uint8: each entry's `EventKind`
    made_from: "Histories | None" = None  # the same users' log

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def log(self) -> "Histories":
        """With repeats. Where the events are not known, the history stands in for them."""
        return self if self.made_from is None else self.made_from

    @property
    def lengths(self) -> Array:
        return np.diff(self.offsets)

    @property
    def owners(self) -> Array:
        """The user of each entry."""
        return np.repeat(np.arange(len(self), dtype=np.int32), self.lengths)

    def shop_likes(self) -> Array:
        """Marks the likes that the shop vouches for."""
        return (self.weights > 0) & (self.kinds < FROM_BROWSER)

    def holds(self, users: Array, items: Array) -> Array:
        """Whether each of these users has each of these items."""
        pairs = np.sort((self.owners.astype(np.int64) << 32) + self.items)
        asked = (users.astype(np.int64) << 32) + items
        return np.append(pairs, -2)[np.searchsorted(pairs, asked)] == asked

    def entries(
        self, chosen: Array | slice, offsets: Array, made_from: "Histories | None" = None
    ) -> "Histories":
        return Histories(
            offsets,
            self.items[chosen],
            self.weights[chosen],
            self.times[chosen],
            self.kinds[chosen],
            made_from,
        )

    def span(self, users: slice) -> "Histories":
        """Consecutive users, without a copy."""
        offsets = self.offsets[users.start : users.stop + 1]
        log = self.made_from and self.made_from.span(users)
        return self.entries(slice(offsets[0], offsets[-1]), offsets - offsets[0], log)

    def copy_of(self, user: int) -> "Histories":
        columns = self.items, self.weights, self.times, self.kinds
        return Histories(*_copy_of(user, self.offsets, *columns))

    def take(self, users: Array) -> "Histories":
        """The given users, in the given order."""
        lengths = self.offsets[users + 1] - self.offsets[users]
        log = self.made_from and self.made_from.take(users)
        return self.entries(ranges(self.offsets[users], lengths), offsets_of(lengths), log)

    def take_or_none(self, users: Array) -> "Histories":
        """As `take`, for a log. User -1 has no entries."""
        padded = self.entries(slice(None), np.append(self.offsets, self.offsets[-1]))
        return padded.take(np.where(users < 0, len(self), users))

    def where(self, kept: Array) -> "Histories":
        """The same users, with only the entries marked in `kept`."""
        if kept.all():
            return self
        return self.entries(kept, offsets_of(kept)[self.offsets], self.made_from)


@kernel
def _copy_of(
    user: int, offsets: Array, items: Array, weights: Array, times: Array, kinds: Array
) -> tuple[Array, Array, Array, Array, Array]:
    own = slice(offsets[user], offsets[user + 1])
    ends = np.array((0, own.stop - own.start))
    return ends, items[own].copy(), weights[own].copy(), times[own].copy(), kinds[own].copy()
