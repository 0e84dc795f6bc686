"""Who a user is. Ids are often e-mail addresses, so only a keyed hash of one is ever stored."""

import hashlib
from collections.abc import Iterable

import numpy as np

from easerve.arrays import Array


def user_key(user_id: str, secret: bytes) -> bytes:
    user_id = user_id.lower() if "@" in user_id else user_id
    return hashlib.blake2b(user_id.encode(), key=secret, digest_size=16).digest()


def user_keys(user_ids: Iterable[str], secret: bytes) -> Array:
    return np.frombuffer(b"".join(user_key(user_id, secret) for user_id in user_ids), "S16")
