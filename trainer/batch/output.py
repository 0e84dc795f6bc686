"""Write a CSV or Parquet file, whole or not at all."""

from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv
import pyarrow.parquet as pq

from easerve.errors import SettingsError


def check_output(out: Path, *inputs: str | None) -> None:
    if out.suffix not in (".csv", ".parquet"):
        raise SettingsError("--out must end in .csv or .parquet.")
    files = [name for location in inputs for name in (location or "").splitlines()]
    if any(out.resolve() == Path(name).resolve() for name in files):
        raise SettingsError("--out would overwrite an input. Choose another file.")


def as_cells(values: pa.Array, out: Path) -> pa.Array:
    """For CSV a list is joined by bars, and an apostrophe keeps a spreadsheet from running text."""
    if out.suffix != ".csv":
        return values
    if pa.types.is_list(values.type):
        values = pc.binary_join(values, "|")
    if not pa.types.is_string(values.type):
        return values
    is_integer = pc.match_substring_regex(values, r"^-\d+$")
    return pc.if_else(
        is_integer, values, pc.replace_substring_regex(values, r"^([=+@\t\r-])", r"'\1")
    )


def write_tables(tables: Iterable[pa.Table], schema: pa.Schema, out: Path) -> None:
    draft = out.with_name(f".{out.name}.part")
    try:
        writer = arrow_csv.CSVWriter if out.suffix == ".csv" else pq.ParquetWriter
        with writer(str(draft), schema) as file:
            for table in tables:
                file.write_table(table)
        draft.replace(out)
    finally:
        draft.unlink(missing_ok=True)
