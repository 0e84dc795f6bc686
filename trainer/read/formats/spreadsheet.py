"""xlsx, xls and ods."""

from collections.abc import Iterator
from pathlib import Path

from easerve.errors import DataError
from trainer.read.cells import text
from trainer.read.formats.header import Recogniser, header_among
from trainer.read.formats.table import HEADER_WITHIN, Batch, Table, numbered


def open_spreadsheet(path: Path, finder: Recogniser) -> Table:
    """The sheets that have the best header, one after the other: long exports spill over."""
    import fastexcel

    try:
        book = fastexcel.read_excel(path)
        sheets = {
            name: book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_arrow()
            for name in book.sheet_names
        }
    except fastexcel.FastExcelError as error:
        raise DataError(f"{path.name} cannot be read as a spreadsheet: {error}") from error
    found = []
    for title, sheet in ((title, sheet) for title, sheet in sheets.items() if len(sheet)):
        rows = list(zip(*(text(c[:HEADER_WITHIN]).to_pylist() for c in sheet.columns), strict=True))
        skipped, names = header_among(rows, finder)
        found.append((names, skipped, sheet.slice(skipped).rename_columns(names), title))
    if not found:
        raise DataError(f"{path.name} is empty.")
    columns = max((names for names, *_ in found), key=finder.known_among)

    def batches(wanted: list[str]) -> Iterator[Batch]:
        for names, skipped, sheet, _ in found:
            if names == columns:
                yield from numbered(iter([sheet.select(wanted)]), skipped + 1)

    notes = [
        f"Sheet {title!r} has other columns, and is not read."
        for n, *_, title in found
        if n != columns
    ]
    return Table(path.name, columns, batches, tuple(notes))
