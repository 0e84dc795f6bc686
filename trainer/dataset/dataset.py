"""Everything that a model may learn from, with users and items as row numbers."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from easerve.activity.histories import Histories
from easerve.activity.kinds import FROM_BROWSER, EventKind
from easerve.activity.rule import histories_from
from easerve.activity.sales import sales_in
from easerve.activity.users import People
from easerve.arrays import Array, read_only
from easerve.catalogue.listing import Listing
from easerve.catalogue.tag_vectors import TagVectors
from easerve.catalogue.tags import TagColumn
from easerve.catalogue.titles import NO_TITLES, titles_in
from easerve.clock import newest
from easerve.recommend.choices import Choices
from easerve.recommend.pipeline import Items
from trainer.dataset.stopped import stopped
from trainer.read.interactions import Clock
from trainer.read.tally import Tally

POPULAR_SPAN = 0.02  # popularity's half-life, as a share of the log
POPULAR_ROWS = 500  # or this many rows, if that is more
MERE_INTEREST = np.float32(0.02)  # what a view or a cart adds to popularity, beside a purchase


@dataclass(frozen=True)
class Dataset:
    user_ids: pa.Array
    listing: Listing
    available: Array
    log: Histories  # repeats included
    clock: Clock
    tags: list[TagColumn]  # those that a model can learn from
    user_weights: Array
    all_tags: list[TagColumn] = field(default_factory=list)
    excluded: Array = field(default_factory=lambda: np.empty(0, np.int32))
    tallies: list[Tally] = field(default_factory=list)
    people: tuple[People, Array] | None = None  # and the user that each of their keys names
    served: Histories | None = None  # the whole log, where `log` has only a share of it
    left_out: Array = field(default_factory=lambda: np.empty(0, np.int32))  # excluded unasked
    unlisted: Array | None = None  # the interactions' items that the items file lacks
    titles: Array = field(default_factory=lambda: NO_TITLES)
    tag_vectors: TagVectors | None = None
    drops_stopped: bool = False  # there is no items file to say what is still for sale
    included: Array = field(
        default_factory=lambda: np.empty(0, np.int32)
    )  # whatever they look like
    orders: tuple[Histories, Histories] | None = None  # those with a number, and the other events
    lines: pa.Table | None = None  # the export's recent order lines, each with its `item_id`
    is_baskets: bool = False  # each "user" is one order

    @property
    def item_count(self) -> int:
        return len(self.listing)

    @cached_property
    def histories(self) -> Histories:
        return histories_from(self.log)

    @cached_property
    def item_users(self) -> Array:
        """How many users like each item."""
        liked = self.histories.items[self.histories.weights > 0]
        return np.bincount(liked, minlength=self.item_count)

    @cached_property
    def buyers(self) -> Array:
        """How many of those the shop vouches for."""
        if not self._has_browsers:
            return self.item_users
        return np.bincount(
            self.histories.items[self.histories.shop_likes()], minlength=self.item_count
        )

    @property
    def whole_log(self) -> Histories:
        return self.served or self.log

    @cached_property
    def target(self) -> EventKind:
        """The strongest kind of event in the data. The shop's own events go before browsers'."""
        strongest = self.log.kinds.min(where=self.log.weights > 0, initial=2 * FROM_BROWSER)
        return EventKind(strongest % FROM_BROWSER)

    def takes(self, log: Histories) -> Array:
        """Marks the entries of that kind."""
        return (log.kinds % FROM_BROWSER <= self.target) & (log.weights > 0)

    @property
    def default_min_users(self) -> int:
        """Five hides a buyer better than three, and is taken where it costs next to nothing."""
        return 5 if self.buyers[self.buyers < 5].sum() < 0.01 * self.buyers.sum() else 3

    def countable(self, min_users: int) -> Array:
        """Marks the likes that a model may learn from without showing what one buyer took.

        Browsers cannot lift a customer's like over `min_users`, since one person can be many.
        """
        likes = self.histories
        counts = (self.buyers >= min_users)[likes.items] & (likes.weights > 0)
        if self._has_browsers:
            is_customer = np.bincount(likes.owners, likes.kinds < FROM_BROWSER, len(likes)) > 0
            visits = ~is_customer[likes.owners]
            visitors = np.bincount(likes.items[visits], minlength=self.item_count)
            counts |= visits & (visitors >= min_users)[likes.items]
        return counts

    @cached_property
    def end(self) -> float:
        """The time of the newest event, where there are timestamps."""
        times = (
            self.log.times[self.log.kinds < FROM_BROWSER] if self.buyers.any() else self.log.times
        )
        return newest(times) if self.clock == "timestamp" and len(times) else 0

    @cached_property
    def stopped(self) -> Array:
        """Marks the available items that no longer sell."""
        if not self.drops_stopped or self.clock != "timestamp":
            return np.zeros(self.item_count, bool)
        by_shop = bool(self.buyers.any())
        sales = sales_in(self.log, self.item_count, self.target.value, self.end, by_shop)
        takers = np.bincount(
            self.histories.items[self.takes(self.histories)], minlength=self.item_count
        )
        marked = (
            stopped(sales, np.minimum(takers, self.buyers), self.ages, self.end) & self.available
        )
        marked[self.included] = False
        return marked

    @cached_property
    def on_offer(self) -> Array:
        return self.available & ~self.stopped

    @cached_property
    def items(self) -> Items:
        """As the service will have them, once a model of this data is published."""
        every = read_only(np.arange(self.item_count, dtype=np.int32))
        tags = self.tag_vectors or TagVectors.of(self.tags, self.item_count)
        available, rare = Choices.of(self.on_offer, self.popularity), ~self.listing.offered
        rare[self.excluded] = False
        for_their_buyers = None if self.listing.listed.any() else available.also(rare)
        return Items(available, self.titles, tags, every, for_their_buyers)

    def only(self, kept: Array) -> "Dataset":
        """Some entries of the log. Nothing marks them in `served`, so the log stands for that."""
        return replace(self, log=self.log.where(kept), served=None)

    def with_events(self, kept: Callable[[Histories], Array]) -> "Dataset":
        served = self.served and self.served.where(kept(self.served))
        return replace(self, log=self.log.where(kept(self.log)), served=served)

    def with_catalogue(
        self, listing: Listing, available: Array, tags: list[TagColumn]
    ) -> "Dataset":
        usable = [column for column in tags if column.matrix.nnz]
        changed = replace(
            self,
            listing=listing,
            available=available,
            tags=usable,
            all_tags=tags,
            titles=titles_in(listing.items),
            tag_vectors=TagVectors.of(usable, len(listing)),
        )
        # The log is the same, so these are not worked out again.
        vars(changed).update(histories=self.histories, item_users=self.item_users)
        return changed

    @cached_property
    def _has_browsers(self) -> bool:
        return bool(self.log.kinds.max(initial=0) >= FROM_BROWSER)

    @cached_property
    def browser_share(self) -> float:
        """Of the users. A browser's like counts for that much of one in popularity."""
        if not self._has_browsers:
            return 0
        likes = self.histories
        browsers = np.unique(likes.owners[likes.kinds >= FROM_BROWSER])
        return len(browsers) / np.count_nonzero(likes.lengths)

    @cached_property
    def votes(self) -> Array:
        """What each entry of the histories adds to popularity."""
        likes = self.histories
        if not self._has_browsers:
            return likes.weights > 0
        return (likes.weights > 0) * np.where(likes.kinds >= FROM_BROWSER, self.browser_share, 1)

    @cached_property
    def popularity(self) -> Array:
        """What sells now, where there is a clock. All-time popularity breaks ties."""
        votes = self.votes * np.where(self.takes(self.histories), np.float32(1), MERE_INTEREST)
        ever = np.bincount(self.histories.items, votes, self.item_count)
        if self.clock != "timestamp":
            return ever.astype(np.float32)
        span = max(POPULAR_SPAN, POPULAR_ROWS / max(1, len(self.log.items)))
        return (self.recent_likes(span, votes) + ever / 1000).astype(np.float32)

    def ages(self, times: Array) -> Array:
        """The share of the log that is newer than each time.

        Counted in rows, an age suits a busy shop and a quiet one, and survives a few wild dates.
        """
        marks = np.sort(self.log.times[:: 1 + len(self.log.times) // 2**14])
        return (1 - np.searchsorted(marks, times, "right") / max(1, len(marks))).astype(np.float32)

    def recent_likes(self, half_life: float, votes: Array) -> Array:
        """Each item's votes, each counting half for every `half_life` of its age."""
        likes = self.histories
        weights = votes * np.exp2(-self._like_ages / half_life)
        return np.bincount(likes.items, weights, self.item_count)

    @cached_property
    def _like_ages(self) -> Array:
        return self.ages(self.histories.times)
