"""Where rows come from: a file, a pattern of files, or a query on a database."""

import os
from dataclasses import dataclass
from pathlib import Path

from easerve.errors import SettingsError


@dataclass(frozen=True)
class Source:
    location: str
    query: str | None = None
    purpose: str = "interactions"

    def __post_init__(self) -> None:
        option = "--query" if self.purpose == "interactions" else f"--{self.purpose}-query"
        if self.is_database != bool(self.query):
            raise SettingsError(f"A database URL and {option} go together. Give both or neither.")

    @property
    def is_database(self) -> bool:
        return "://" in self.location

    @property
    def password_variable(self) -> str:
        return _password_variable(self.purpose)


def located(purpose: str, location: str | Path) -> str:
    """The form to record: it works from any folder, and holds no password.

    A password moves into this process's environment, which is where a retrain looks for it.
    """
    if not isinstance(location, str | Path):
        return location  # for the field's own validation to refuse
    location = str(location)
    if "://" not in location:
        return str(Path(location).expanduser().absolute())
    from sqlalchemy import make_url
    from sqlalchemy.exc import ArgumentError

    try:
        url = make_url(location)
    except (ArgumentError, ValueError):
        url = None
    if url is None or "@" in (url.host or ""):
        raise SettingsError(
            "That is not a database URL. Write it as postgresql://user:password@host/database, "
            "with %40 for an @ in the password."
        )
    if password := url.password or url.query.get("password"):
        os.environ[_password_variable(purpose)] = str(password)
    url = url._replace(password=None).difference_update_query(["password"])
    if url.get_backend_name() == "sqlite" and url.database:
        url = url.set(database=str(Path(url.database).absolute()))
    return str(url)


def _password_variable(purpose: str) -> str:
    return f"EASERVE_{purpose.upper()}_PASSWORD"
