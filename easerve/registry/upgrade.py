"""Give a catalogue to a state database that has none: one from format 1, or one that was lost."""

from contextlib import suppress

from easerve.catalogue.edits import Edit
from easerve.errors import ModelError
from easerve.registry.manifest import Manifest
from easerve.registry.registry import Registry
from easerve.state.catalogue import (
    Origin,
    Packed,
    edits_since,
    load_listing,
    read_head,
    write_edits,
)
from easerve.state.database import Database
from easerve.state.decisions import Attempt
from easerve.state.recipes import recipe_of


def origin_of(manifest: Manifest, database: Database) -> Origin:
    recipe = recipe_of(database, manifest.version, manifest.recipe)
    # Format 1 recorded when the items file was modified, not when it was read.
    read_at = manifest.trained_at.timestamp() if manifest.format == 1 else manifest.items_as_of
    reading = recipe["reading"] | (recipe.get("items_options") or {})
    return Origin(read_at=read_at, reading=reading, sample=manifest.sample)


def ensure_catalogue(registry: Registry, database: Database) -> None:
    """It takes the listing of the current version, or of the latest before it that loads."""
    with database.reading() as connection:
        if read_head(connection).current:
            return
    pointer = registry.pointer()
    for name in filter(None, (pointer.version, *pointer.earlier)):
        with suppress(ModelError):
            version = registry.load(name)
            manifest, packed = version.manifest, Packed.of(version.listing)
            origin = origin_of(manifest, database)
            with database.transaction() as connection:
                if read_head(connection).current is None:
                    load_listing(connection, packed, origin, Attempt(began_at=origin.read_at))
                    if manifest.format == 1:
                        edits = edits_since(connection)[0]
                        write_edits(
                            connection, {i: _as_served(e, manifest) for i, e in edits.items()}
                        )
            return


def _as_served(edit: Edit, manifest: Manifest) -> Edit:
    """Format 1 passed over values older than its items file, and took a title as adding an item."""
    fields = {name: pair for name, pair in edit.fields.items() if pair[1] > manifest.items_as_of}
    return edit._replace(fields=fields, added="title" in fields)
