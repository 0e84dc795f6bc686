"""`easerve items load` and `undo`: a new listing, with the model left as it is."""

from contextlib import suppress
from datetime import UTC, datetime
from pathlib import PurePath

from easerve.catalogue.listing import Listing
from easerve.errors import CatalogueError, CatalogueRejectedError, ModelError
from easerve.registry.registry import Registry
from easerve.registry.upgrade import ensure_catalogue
from easerve.settings import Settings, is_url
from easerve.state.catalogue import Origin, Packed, load_listing, read_head, read_listing, undo_load
from easerve.state.database import Database
from easerve.state.decisions import Attempt
from trainer.progress import Progress
from trainer.read.items import read_items
from trainer.recipe import ItemsOptions
from trainer.release.gate import catalogue_objections, id_objections


def load_items(
    location: str, given: ItemsOptions, settings: Settings, progress: Progress, forced: bool = False
) -> None:
    """An option that is not given stays as the last load had it."""
    attempt, registry = Attempt(), Registry(settings)
    with Database(settings) as database:
        old, origin = current_listing(registry, database)
        earlier = ItemsOptions.among(origin.reading if origin else {})
        if "://" not in location or is_url(location):
            earlier = earlier.model_copy(update={"items_query": None})
        options = earlier.model_copy(update=given.model_dump(exclude_defaults=True))
        in_file, tallies = read_items(location, options, _id_column(registry))
        progress.say("\n".join(map(str, tallies)))
        sold = (old or in_file).items.select(["item_id", *(old or in_file).from_orders])
        listing = in_file.with_sales(sold)
        if old and not forced:
            reasons = catalogue_objections(listing, old, tallies[0].source)
            with suppress(ModelError):
                reasons += id_objections(listing, old, registry.load(), tallies[0].source)
            if reasons:
                raise CatalogueRejectedError(reasons)
        reading = options.model_dump() | {"items": location}
        packed, origin = (
            Packed.of(listing),
            Origin(read_at=attempt.began_at, reading=reading, by_hand=True),
        )
        with database.transaction() as connection:
            if not load_listing(connection, packed, origin, attempt):
                raise CatalogueError("The catalogue was changed after this load began. Try again.")
    progress.say(
        f"Loaded {len(in_file):,} items, {listing.available.sum():,} of them available before any "
        "edit. Retraining reads this file from now on. To go back: easerve items undo"
    )


def _id_column(registry: Registry) -> str | None:
    """The name that the live model's orders gave their items' column."""
    with suppress(ModelError):
        if version := registry.current():
            return registry.manifest(version).reading[0]["columns"].get("item_id")
    return None


def undo_items(settings: Settings, progress: Progress) -> None:
    with Database(settings) as database:
        origin = undo_load(database).origin
    source = PurePath(origin.reading["items"] or "the orders").name
    moment = datetime.fromtimestamp(origin.read_at, UTC)
    progress.say(f"The catalogue is back to {source}, as read at {moment:%Y-%m-%d %H:%M} UTC.")


def current_listing(registry: Registry, database: Database) -> tuple[Listing | None, Origin | None]:
    """The sample shop's counts as none."""
    ensure_catalogue(registry, database)
    with database.reading() as connection:
        current = read_head(connection).current
        if current is None or current.origin.sample:
            return None, None
        return read_listing(connection, current), current.origin
