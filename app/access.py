"""The API key."""

import os
import secrets
import tempfile
from contextlib import suppress
from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import APIKeyHeader, HTTPAuthorizationCredentials, HTTPBearer

from app.problems import Problem
from app.resources import resources
from easerve.errors import SettingsError
from easerve.settings import Settings


def api_key(settings: Settings) -> str:
    """The configured key, or else the home's, which is generated on first use."""
    if settings.api_key:
        return settings.api_key.get_secret_value()
    path = settings.home / "api_key"
    if not path.exists():
        settings.home.mkdir(parents=True, exist_ok=True)
        # A link appears whole and only once, however many workers start together.
        with tempfile.NamedTemporaryFile("w", dir=settings.home) as draft:  # mode 0600
            print(secrets.token_urlsafe(32), file=draft, flush=True)
            with suppress(FileExistsError):
                os.link(draft.name, path)
    if key := path.read_text().strip():
        return key
    raise SettingsError(f"{path} is empty. Delete it, and a new key will be generated.")


async def require_key(
    request: Request,
    header: Annotated[str | None, Depends(APIKeyHeader(name="X-API-Key", auto_error=False))],
    bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))],
) -> None:
    given = header or (bearer.credentials if bearer else "")
    if not secrets.compare_digest(given.encode(), resources(request).api_key.encode()):
        raise Problem(
            401,
            "key_required",
            "Send the API key as X-API-Key or as a bearer token.",
            {"WWW-Authenticate": "Bearer"},
        )
