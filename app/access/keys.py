"""The API key."""

import os
import secrets
import tempfile
from contextlib import suppress

from easerve.errors import SettingsError
from easerve.settings import Settings


def api_key(settings: Settings) -> str:
    """The configured key, or else the home's, which is generated on first use."""
    if settings.api_key:
        return settings.api_key.get_secret_value()
    if settings.database_url:
        raise SettingsError("Machines that share state must share a key. Set EASERVE_API_KEY.")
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
