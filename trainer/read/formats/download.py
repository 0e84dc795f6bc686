"""Fetch an http(s) source, within limits of time and size. No message ever quotes its URL."""

import time
from pathlib import Path

import httpx

from easerve.errors import DataError
from easerve.settings import Settings
from trainer.source import Source

SILENCE_SECONDS = 60


def download(source: Source, path: Path, settings: Settings) -> None:
    seconds, room = settings.download_seconds, settings.download_megabytes * 10**6
    deadline, failure = time.monotonic() + seconds, f"{source.location} cannot be fetched:"
    too_slow = DataError(f"{failure} it takes over {seconds:g} s. Raise EASERVE_DOWNLOAD_SECONDS.")
    url, timeout = source.whole_url(settings), min(seconds, SILENCE_SECONDS)
    try:
        with (
            httpx.stream("GET", url, follow_redirects=True, timeout=timeout) as response,
            path.open("wb") as file,
        ):
            if response.status_code != 200:
                raise DataError(f"{failure} the server answered {response.status_code}.")
            promised = int(response.headers.get("content-length", 0))
            for chunk in response.iter_bytes():
                if max(promised, file.tell() + len(chunk)) > room:
                    raise DataError(
                        f"{failure} it is over {room / 1e6:,g} MB. "
                        "Raise EASERVE_DOWNLOAD_MEGABYTES."
                    )
                if time.monotonic() > deadline:
                    raise too_slow
                file.write(chunk)
    except httpx.TimeoutException:
        raise (
            too_slow
            if seconds <= SILENCE_SECONDS
            else DataError(f"{failure} the server is silent.")
        ) from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        cause = str(error) if isinstance(error, httpx.NetworkError) else type(error).__name__
        raise DataError(f"{failure} {cause}.") from None
