"""Who a user is. Ids are often e-mail addresses, so only a keyed hash of one is ever stored."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from easerve.arrays import Array


def user_key(user_id: str, secret: bytes) -> bytes:
    user_id = user_id.lower() if "@" in user_id else user_id
    return hashlib.blake2b(user_id.encode(), key=secret, digest_size=16).digest()


def user_keys(user_ids: Iterable[str], secret: bytes) -> Array:
    return as_keys(user_key(user_id, secret) for user_id in user_ids)


class Person(NamedTuple):
    user: int | None  # their history's number, if training saw them
    keys: tuple[bytes, ...]  # each that names them


@dataclass(frozen=True)
class People:
    """The users of some data. An export can name one by an id and by e-mail addresses."""

    user_keys: Array  # ascending, one for each history
    other_keys: Array = field(default_factory=lambda: np.empty(0, "S16"))  # ascending
    other_users: Array = field(default_factory=lambda: np.empty(0, np.int32))  # whose each is

    def find(self, key: bytes) -> Person:
        """An address that several customers gave names none of them."""
        place = int(self.user_keys.searchsorted(key))
        user = place if self.user_keys[place : place + 1].tobytes() == key else None
        if not len(self.other_keys):
            return Person(user, (key,))
        owners, keys = self._unshared
        if user is None:
            start, stop = (self.other_keys.searchsorted(key, side) for side in ("left", "right"))
            if stop - start != 1:
                return Person(None, (key,))
            user = int(self.other_users[start])
        own = slice(*owners.searchsorted(np.array((user, user + 1), owners.dtype)))
        return Person(user, tuple(as_bytes(np.append(self.user_keys[user : user + 1], keys[own]))))

    def named(self, keys: Array) -> tuple[Array, Array]:
        """Marks the users whom any of these keys names, and gives all the keys that are theirs."""
        marked = np.isin(self.user_keys, keys)
        marked[self.other_users[np.isin(self.other_keys, keys)]] = True
        owners, others = self._unshared
        return marked, np.append(self.user_keys[marked], others[marked[owners]])

    def without(self, marked: Array) -> "People":
        kept, numbers = ~marked[self.other_users], np.cumsum(~marked, dtype=np.int32) - 1
        return People(
            self.user_keys[~marked], self.other_keys[kept], numbers[self.other_users[kept]]
        )

    @cached_property
    def _unshared(self) -> tuple[Array, Array]:
        """The other keys that name one user only, and their users, in the users' order."""
        _, first, counts = np.unique(self.other_keys, return_index=True, return_counts=True)
        places = first[counts == 1]
        places = places[np.argsort(self.other_users[places], kind="stable")]
        return self.other_users[places], self.other_keys[places]


def as_bytes(keys: Array) -> list[bytes]:
    """NumPy's own conversion would drop a key's trailing zeros."""
    return np.ascontiguousarray(keys).view("V16").tolist()


def as_keys(keys: Iterable[bytes]) -> Array:
    return np.frombuffer(b"".join(keys), "S16")
