"""`easerve models`, `backup` and `restore`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from cyclopts import App

from easerve.settings import load_settings

if TYPE_CHECKING:
    from easerve.registry.releases import Releases

models = App(name="models", help="List, show, promote and roll back versions.")


@contextmanager
def _releases(home: Path | None) -> Iterator["Releases"]:
    from easerve.registry.registry import Registry
    from easerve.registry.releases import Releases
    from easerve.state.database import Database

    settings = load_settings(home=home)
    with Database(settings) as database:
        yield Releases(Registry(settings), database)


@models.command(name="list")
def list_versions(*, home: Path | None = None) -> None:
    """List the versions, newest first."""
    with _releases(home) as releases:
        overview = releases.overview()
    for entry in overview.versions:
        state = "rejected" if entry.rejected else ""
        if entry.version == overview.current:
            state = "current, held" if overview.held else "current"
        quality = f"NDCG@10 {entry.metrics['ndcg@10']:.4f}" if entry.metrics else ""
        size = f"{entry.counts['interactions']:,} pairs"
        print(f"{entry.version}  {entry.kind:8}  {size:>18}  {quality:14}  {state}".rstrip())


@models.command
def show(version: str | None = None, /, *, home: Path | None = None) -> None:
    """Print a version's manifest. Default: the current one."""
    from easerve.registry.registry import Registry

    print(Registry(load_settings(home=home)).load(version).manifest.model_dump_json(indent=2))


@models.command
def promote(version: str, /, *, home: Path | None = None) -> None:
    """Make a version current, even one that the gate rejected."""
    with _releases(home) as releases:
        releases.promote(version)
    print(f"{version} is current.")


@models.command
def rollback(*, home: Path | None = None) -> None:
    """Go back to the version before, and hold it against scheduled retraining."""
    with _releases(home) as releases:
        version = releases.roll_back()
    print(f"{version} is current, and held until `easerve models release`.")
    print("The catalogue is as it was. `easerve items undo` takes its last load back.")


@models.command
def release(*, home: Path | None = None) -> None:
    """Let scheduled retraining replace the current version again."""
    with _releases(home) as releases:
        releases.release()
    print("Scheduled retraining may replace the current version.")


def backup(file: Path, /, *, home: Path | None = None) -> None:
    """Copy what cannot be rebuilt to one file: events, the catalogue, erasures and recipes.

    Parameters
    ----------
    file
        Where to write it. It holds the secret that user ids are hashed under.
    """
    from easerve.state.backup import back_up

    back_up(load_settings(home=home), file)
    print(f"The state is in {file}.")


def restore(file: Path, /, *, home: Path | None = None) -> None:
    """Replace the state by a backup. Models stay as they are.

    Parameters
    ----------
    file
        As `easerve backup` wrote it, or a copy of `state.db`.
    """
    from easerve.state.backup import restore as restore_state

    restore_state(load_settings(home=home), file)
    print("The state is restored. Restart any service and worker.")
