"""What callers without the key may use: so much a minute for each address, charged by cost."""

import ipaddress
import logging
import time

from app.http.problems import Problem

UNIT_MS = 2  # work that counts as one more request
MOST_ADDRESSES = 100_000  # in a minute. Any further ones share one allowance.
log = logging.getLogger(__name__)


def network_of(address: str) -> str:
    """One subscriber has a whole /64 of IPv6 addresses."""
    if ":" not in address:
        return address
    try:
        parsed = ipaddress.IPv6Address(address)
    except ValueError:
        return address[:64]
    return str(parsed.ipv4_mapped or int(parsed) >> 64)


class RateLimit:
    def __init__(self, per_minute: float) -> None:
        self._per_minute, self._minute, self._has_logged = per_minute, 0, False
        self._used: dict[str, float] = {}

    def charge(self, address: str, requests: float) -> None:
        minute, second = divmod(int(time.time()), 60)
        if minute != self._minute:
            self._minute, self._used, self._has_logged = minute, {}, False
        if len(self._used) >= MOST_ADDRESSES and address not in self._used:
            address = ""
        used = self._used.get(address, 0)
        if used >= self._per_minute:
            if not self._has_logged:
                self._has_logged = True
                log.warning("An address is over EASERVE_RATE_LIMIT, and gets 429 for this minute.")
            detail = (
                f"Without the key, an address gets {self._per_minute:g} requests a minute. "
                "A costly request counts as several."
            )
            raise Problem(429, "rate_limited", detail, {"Retry-After": str(60 - second)})
        self._used[address] = used + requests

    def charge_work(self, address: str, milliseconds: float) -> None:
        if milliseconds >= UNIT_MS:
            self.charge(address, milliseconds // UNIT_MS)
