"""Where rows come from: a file, a pattern of files, a URL, or a query on a database."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, urlsplit, urlunsplit

from easerve.errors import DataError, SettingsError
from easerve.settings import Settings, is_url

HIDDEN = "***"
# Any other parameter of a URL is taken for a secret, and so is a long run of letters and digits.
_PLAIN_PARAMETERS = (
    "(?i)format|output|type|export|download|dl|raw|gid|single|sheet|lang|locale|country|currency"
    "|limit|page|status"
)
_RANDOM = (
    r"(?=[\w-]*\d)(?=[\w-]*[A-Za-z])[\w-]*[A-Za-z\d]{16}[\w-]*|(?=[\w-]*[A-Z])[\w-]{32,}"
    r"|[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}"
)
_given: dict[str, str] = {}  # whole URLs, by the form that is recorded


@dataclass(frozen=True)
class Source:
    location: str  # several files stand on a line each
    query: str | None = None
    purpose: str = "interactions"

    def __post_init__(self) -> None:
        option = "--query" if self.purpose == "interactions" else f"--{self.purpose}-query"
        if self.is_database != bool(self.query):
            raise SettingsError(f"A database URL and {option} go together. Give both or neither.")

    @property
    def is_database(self) -> bool:
        return "://" in self.location and not self.is_url

    @property
    def is_url(self) -> bool:
        return is_url(self.location)

    def whole_url(self, settings: Settings) -> str:
        """With its secrets, from this command's own arguments or else from the environment."""
        configured = getattr(settings, self.purpose, None) or ""
        if self.location in _given:
            return _given[self.location]
        if is_url(configured) and redacted(configured) == self.location:
            return configured
        password = quote(os.environ.get(self.password_variable, ""), safe="") or HIDDEN
        if HIDDEN in (url := self.location.replace(f":{HIDDEN}@", f":{password}@")):
            raise DataError(
                f"The secret in {self.location} is not stored. "
                f"Set EASERVE_{self.purpose.upper()} to the whole URL."
            )
        return url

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
    if is_url(location):
        if HIDDEN not in location:
            _given[redacted(location)] = location
        return redacted(location)
    if "://" not in location:
        return "\n".join(str(Path(line).expanduser().absolute()) for line in location.splitlines())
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


def redacted(url: str) -> str:
    try:
        parts = urlsplit(url)
    except ValueError:
        raise SettingsError("That is not a valid URL.") from None
    credentials, _, host = parts.netloc.rpartition("@")
    if credentials:
        host = f"{parts.username}:{HIDDEN}@{host}" if parts.password else f"{HIDDEN}@{host}"
    pairs = (pair.partition("=") for pair in parts.query.split("&") if pair)
    query = "&".join(
        name + sign + value
        if re.fullmatch(_PLAIN_PARAMETERS, name)
        else (name + sign) * bool(sign) + HIDDEN
        for name, sign, value in pairs
    )
    return urlunsplit((parts.scheme, host, re.sub(_RANDOM, HIDDEN, parts.path), query, ""))


def _password_variable(purpose: str) -> str:
    return f"EASERVE_{purpose.upper()}_PASSWORD"
