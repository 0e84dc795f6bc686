"""`easerve placements`."""

import json
import sys
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from easerve.errors import SettingsError, describe_invalid
from easerve.settings import load_settings

placements = App(name="placements", help="List, save and delete placements.")


@placements.command(name="list")
def list_placements(*, home: Path | None = None) -> None:
    """Print each placement's name and options."""
    from easerve.state.database import Database
    from easerve.state.placements import read_placements

    with Database(load_settings(home=home)) as database, database.reading() as connection:
        for name, placement in read_placements(connection).items():
            print(name, json.dumps(placement.stored(), ensure_ascii=False))


@placements.command
def save(
    name: str,
    options: Annotated[str, Parameter(allow_leading_hyphen=True)],
    /,
    *,
    home: Path | None = None,
) -> None:
    """Make a placement, or replace it whole.

    Parameters
    ----------
    options
        JSON, as for PUT /placements/NAME, or - to read it from standard input.
    """
    from pydantic import TypeAdapter, ValidationError

    from easerve.loading import load
    from easerve.recommend.placements import Placement
    from easerve.recommend.request import PlacementName
    from easerve.state.database import Database
    from easerve.state.placements import write_placement

    try:
        TypeAdapter(dict[PlacementName, int]).validate_python({name: 0})
        placement = Placement.model_validate_json(sys.stdin.read() if options == "-" else options)
    except ValidationError as error:
        raise SettingsError(describe_invalid(error.errors())) from None
    load(home).check(placement)
    with Database(load_settings(home=home)) as database, database.transaction() as connection:
        write_placement(connection, name, placement)
    print(f"Saved {name}.")


@placements.command
def delete(name: str, /, *, home: Path | None = None) -> None:
    """Delete a placement."""
    from easerve.state.database import Database
    from easerve.state.placements import write_placement

    with Database(load_settings(home=home)) as database, database.transaction() as connection:
        if not write_placement(connection, name, None):
            raise SettingsError(f"There is no placement {name!r}. See `easerve placements list`.")
    print(f"Deleted {name}.")
