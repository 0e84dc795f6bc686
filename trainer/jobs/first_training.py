"""`easerve worker --train-first`: train on the configured files, once."""

import sys

from easerve.cli import REJECTED_STATUS
from easerve.processes import child
from easerve.registry.registry import Registry
from easerve.settings import Settings
from easerve.state.database import Database
from easerve.state.documents import get_document, put_document
from easerve.state.recipes import recorded_recipes
from trainer.read.formats.sources import files_of
from trainer.source import Source, located

PURPOSES = ("interactions", "items", "inventory")


def train_first(settings: Settings) -> None:
    """A restart repeats nothing, so it undoes no later decision."""
    interactions, items, inventory = (
        (given := getattr(settings, purpose)) and located(purpose, given) for purpose in PURPOSES
    )
    for source in map(Source, filter(None, (interactions, items, inventory))):
        if not source.is_url:
            files_of(source)
    has_model = Registry(settings).current() is not None
    with Database(settings) as database:
        recipes = recorded_recipes(database).values()
        if not interactions and not items:
            if not has_model and not recipes:
                _run(settings, "train-sample")
            return
        with database.reading() as connection:
            done = get_document(connection, "configured_files")
        trained = [[r["interactions"], r["reading"]["items"]] for r in recipes]
        trained = [done, *trained[-1:]] if done else trained
        is_done = has_model and [interactions, items] in trained
        named = [f"--{n}={v}" for n, v in (("items", items), ("inventory", inventory)) if v]
        if not is_done and not _run(settings, "train", *filter(None, [interactions]), *named):
            # Ending here would restart the container, and leave nowhere to run that command.
            print(
                "The worker goes on. Run `easerve train` beside it, with what is needed.",
                file=sys.stderr,
            )
            return
        with database.transaction() as connection:
            put_document(connection, "configured_files", [interactions, items])


def _run(settings: Settings, *arguments: str) -> bool:
    with child(settings.home, *arguments) as process:
        return process.wait() in (0, REJECTED_STATUS)
