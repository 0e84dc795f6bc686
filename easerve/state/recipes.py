"""Where each version's sources are. Its manifest has the rest of its recipe, but no folders."""

from pathlib import PurePath
from typing import Any, TypeAlias

from sqlalchemy import delete, insert, select

from easerve.state.database import Database
from easerve.state.tables import recipes

StoredRecipe: TypeAlias = dict[str, Any]
_LOCATIONS = (
    (None, "interactions"),
    *(("reading", name) for name in ("items", "inventory", "user_weights")),
    ("items_options", "inventory"),
)


def without_folders(recipe: StoredRecipe) -> StoredRecipe:
    """The copy for a manifest, which may travel to other machines."""
    copy = _copy(recipe)
    for section, name in _LOCATIONS:
        if name in (part := _section(copy, section)):
            part[name] = _file_name(part[name])
    copy["fitting"].pop("scheduler", None)
    return copy


def record_recipe(database: Database, version: str, recipe: StoredRecipe) -> None:
    with database.transaction() as connection:
        connection.execute(insert(recipes).values(version=version, recipe=recipe))


def forget_recipes(database: Database, kept: list[str]) -> None:
    """Those of versions that are gone, unless a kept one has none and needs their folders."""
    with database.transaction() as connection:
        if set(kept) <= set(connection.scalars(select(recipes.c.version))):
            older = recipes.c.version < max(kept, default="")
            connection.execute(delete(recipes).where(recipes.c.version.not_in(kept), older))


def recipe_of(database: Database, version: str, in_manifest: StoredRecipe) -> StoredRecipe:
    """A version that the database does not know takes the latest folders that have its files."""
    recorded = recorded_recipes(database)
    if version in recorded:
        return recorded[version]
    recipe = _copy(in_manifest)
    for other in recorded.values():
        for section, name in _LOCATIONS:
            own, known, wanted = (_section(r, section) for r in (recipe, other, in_manifest))
            if wanted.get(name) and wanted[name] == _file_name(known.get(name)):
                own[name] = known[name]
        recipe["fitting"]["scheduler"] = other["fitting"].get("scheduler")
    return recipe


def recorded_recipes(database: Database) -> dict[str, StoredRecipe]:
    """By version, oldest first."""
    with database.reading() as connection:
        return dict(
            sorted((row.version, row.recipe) for row in connection.execute(select(recipes)))
        )


def _file_name(location: str | None) -> str | None:
    return location and "\n".join(PurePath(n.partition("?")[0]).name for n in location.splitlines())


def _section(recipe: StoredRecipe, section: str | None) -> dict[str, Any]:
    return (recipe.get(section) or {}) if section else recipe


def _copy(recipe: StoredRecipe) -> StoredRecipe:
    return {name: dict(part) if isinstance(part, dict) else part for name, part in recipe.items()}
