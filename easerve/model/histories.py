"""Many users' histories, laid end to end."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from easerve.compiled import Array


@dataclass(frozen=True)
class Histories:
    """User u owns entries `offsets[u]:offsets[u + 1]`, oldest first.

    An entry of weight 0 (a disliked or excluded item) counts as seen and adds nothing to scores.
    """

    offsets: Array  # int64
    items: Array  # int32
    weights: Array  # float32
    times: Array  # float64: epoch seconds or a position; all 0 where there is no order

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> Array:
        return np.diff(self.offsets)

    @property
    def owners(self) -> Array:
        """The user of each entry."""
        return np.repeat(np.arange(len(self), dtype=np.int32), self.lengths)

    def entries(self, chosen: Array | slice, offsets: Array) -> "Histories":
        return Histories(offsets, self.items[chosen], self.weights[chosen], self.times[chosen])

    def span(self, users: slice) -> "Histories":
        """Consecutive users, without a copy."""
        offsets = self.offsets[users.start : users.stop + 1]
        return self.entries(slice(offsets[0], offsets[-1]), offsets - offsets[0])

    def take(self, users: Array) -> "Histories":
        """The given users, in the given order."""
        lengths = self.offsets[users + 1] - self.offsets[users]
        offsets = offsets_of(lengths)
        shifts = np.repeat(self.offsets[users] - offsets[:-1], lengths)
        return self.entries(np.arange(offsets[-1]) + shifts, offsets)

    def where(self, kept: Array) -> "Histories":
        """The same users, with only the entries marked in `kept`."""
        if kept.all():
            return self
        return self.entries(kept, offsets_of(kept)[self.offsets])


def offsets_of(lengths: Array) -> Array:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def user_key(user_id: str, secret: bytes) -> bytes:
    """A keyed hash. User ids are often e-mail addresses, so they are stored in no other form."""
    user_id = user_id.lower() if "@" in user_id else user_id
    return hashlib.blake2b(user_id.encode(), key=secret, digest_size=16).digest()


def user_keys(user_ids: Iterable[str], secret: bytes) -> Array:
    return np.frombuffer(b"".join(user_key(user_id, secret) for user_id in user_ids), "S16")
