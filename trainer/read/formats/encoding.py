"""The encoding of a text file."""

import codecs
import re
from itertools import islice
from pathlib import Path

import chardet
import pyarrow as pa

from easerve.errors import DataError, SettingsError

HEAD_BYTES = 2**25


def encoding_of(path: Path, given: str | None) -> str:
    name = given or _detected(path)
    try:
        name = codecs.lookup(name).name.removesuffix("-sig")
    except LookupError:
        raise SettingsError(f"--encoding {name} is not a known encoding.") from None
    return "utf-8" if name == "ascii" else name


def _detected(path: Path) -> str:
    with pa.input_stream(path) as stream:
        head = stream.read(HEAD_BYTES)
    if b"\0" not in head[:4096]:  # ids and numbers would drown the few words that tell
        lines = (
            head.splitlines()[: -1 if len(head) == HEAD_BYTES else None]
            if not head.isascii()
            else []
        )
        cells = (
            cell for line in lines if not line.isascii() for cell in re.split(rb"[,;\t]", line)
        )
        head = b" ".join(islice((cell for cell in cells if not cell.isascii()), 20_000))
    found = chardet.detect(head, encoding_era=chardet.EncodingEra.MODERN_WEB)["encoding"]
    if found is None:
        raise DataError(f"{path.name} is not text. Save it as CSV, xlsx or Parquet.")
    return found
