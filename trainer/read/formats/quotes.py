"""Check a CSV file's quotes. A parser lets one stray quote swallow any number of rows in silence.

A cell may hold line breaks. It is taken for swallowed rows when it also holds about as many
separators as rows would, not counting those before a space, which prose has.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain

import numpy as np

from easerve.arrays import Array
from easerve.errors import DataError
from easerve.kernels import kernel

_QUOTE, _BACKSLASH, _SPACE, _CR, _LF = b'"\\ \r\n'
# Where the scan stands, and the places of the numbers that it keeps between blocks.
_CELL_START, _BARE, _QUOTED, _AFTER_QUOTE, _ESCAPED = range(5)
_STATE, _LINE, _ROW, _CELLS, _OPENED, _BREAKS, _TIGHT, _ANY, _SPANS, _LAST, _FOUND = range(11)


@dataclass(frozen=True)
class Quoting:
    continued: int = 0  # lines that go on with a quoted cell
    broken: tuple[int, ...] = ()  # rows in which a quote joins cells that were not meant as one


def check_quotes(
    name: str, blocks: Iterable[bytes], separator: str, width: int, is_padded: bool, escapes: bool
) -> Quoting:
    """`blocks` are UTF-8. Rows are numbered from 1, as a spreadsheet shows them."""
    scan, broken = np.zeros(_FOUND + 1, np.int64), []
    scan[[_LINE, _ROW]] = 1
    for content in chain(blocks, [b"\n"]):
        found = np.empty(len(content) // 3 + 2, np.int64)
        data = np.frombuffer(content, np.uint8)
        if scan[_STATE] in (_CELL_START, _BARE) and not scan[_SPANS] and b'"' not in content:
            # Whole lines without a quote need only be counted.
            data = data[_skip_lines(data[: content.rfind(b"\n") + 1], scan) :]
        if not _scan(data, ord(separator), width, is_padded, escapes, scan, found):
            raise DataError(
                f"{name}, line {scan[_OPENED]}: a quote is not closed until line {scan[_LINE]}, "
                "so the rows between would be lost. Close it or remove it. If they really are "
                "one cell, add --trust-quotes."
            )
        broken += found[: scan[_FOUND]].tolist()
    if scan[_STATE] in (_QUOTED, _ESCAPED):
        raise DataError(
            f"{name}, line {scan[_OPENED]}: a quote is never closed. Close it or remove it."
        )
    return Quoting(int(scan[_LINE] - scan[_ROW]), tuple(dict.fromkeys(broken)))


@kernel
def _skip_lines(data: Array, scan: Array) -> int:
    if len(data):
        breaks = np.int64(data[0] == _CR or (data[0] == _LF and scan[_LAST] != _CR))
        for k in range(1, len(data)):
            breaks += (data[k] == _CR) | ((data[k] == _LF) & (data[k - 1] != _CR))
        scan[_LINE] += breaks
        scan[_ROW] += breaks
        scan[_STATE], scan[_CELLS], scan[_LAST] = _CELL_START, 0, _LF
    return len(data)


@kernel
def _scan(
    data: Array,
    separator: int,
    width: int,
    is_padded: bool,
    escapes: bool,
    scan: Array,
    found: Array,
) -> bool:
    """False on a cell that looks like swallowed rows."""
    state, line, row, cells, opened, breaks, tight, any_, spans, last, _ = scan
    count, is_sound = 0, True
    for byte in data:
        before, last = last, byte
        if byte > _QUOTE and byte != separator and byte != _BACKSLASH and state in (_BARE, _QUOTED):
            continue
        is_break = byte == _CR or (byte == _LF and before != _CR)
        if state == _ESCAPED:
            state = _QUOTED
        elif state == _QUOTED:
            breaks += is_break and before != _LF and before != _CR  # blank lines count once
            any_ += byte == separator
            tight += (byte == separator) - (
                byte == _SPACE and before == separator and not is_padded
            )
            if byte == _QUOTE:
                state = _AFTER_QUOTE
            elif escapes and byte == _BACKSLASH:
                state = _ESCAPED
        elif state == _AFTER_QUOTE and byte == _QUOTE:
            state = _QUOTED
        else:
            if state == _AFTER_QUOTE:
                is_closed = byte in (separator, _CR, _LF, _SPACE)
                if breaks and (not is_closed or 2 * tight >= (width - 1) * max(2, breaks)):
                    is_sound = False
                    break
                spans += breaks
                if any_ and not is_closed:
                    found[count], count = row, count + 1
            if byte == separator:
                state, cells = _CELL_START, cells + 1
            elif byte in (_CR, _LF):
                if spans and cells > width:  # one more is a separator at the line's end
                    is_sound = False
                    break
                state, row, cells, spans = _CELL_START, row + is_break, 0, 0
            elif byte == _QUOTE and state == _CELL_START:
                state, breaks, tight, any_ = _QUOTED, 0, 0, 0
                opened = opened if spans else line
            else:
                state = _BARE
        line += is_break
    for place, value in enumerate((state, line, row, cells, opened, breaks, tight, any_, spans)):
        scan[place] = value
    scan[_LAST], scan[_FOUND] = last, count
    return is_sound
