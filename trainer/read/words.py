"""What a status, or a word about stock, means."""

import shlex
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from easerve.arrays import Array, as_mask
from easerve.errors import DataError, SettingsError
from trainer.read.ids import coded
from trainer.read.shops import WORDS
from trainer.recipe import named_values

ORDER_MEANINGS, ITEM_MEANINGS = ("sold", "cancelled", "refunded"), ("available", "unavailable")


class Words:
    def __init__(self, assignments: list[str]) -> None:
        given = named_values("--status", assignments)
        for value, meaning in given.items():
            if meaning not in (known := (*ORDER_MEANINGS, *ITEM_MEANINGS)):
                raise SettingsError(f"--status {value} needs one of: {', '.join(known)}.")
        self._given = _tidied(pa.array(given, pa.string()))
        self._meanings = np.array(list(given.values()), str)

    def mean(self, cells: pa.Array, *meanings: str) -> Array:
        """Whether each cell has any of these meanings."""
        values = coded(cells)
        distinct, pattern = _tidied(values.dictionary), "|".join(WORDS[m] for m in meanings)
        found = as_mask(pc.match_substring_regex(distinct, f"^({pattern})$"))
        found &= ~as_mask(pc.is_in(distinct, self._given))
        found |= as_mask(pc.is_in(distinct, self._given.filter(np.isin(self._meanings, meanings))))
        return found[values.indices.to_numpy()]

    def unknown(self, cells: pa.Array, *meanings: str) -> Counter[str]:
        """The values that are not blank and have none of these meanings."""
        others = coded(cells.filter(~self.mean(cells, *meanings))).dictionary_decode()
        counts = pc.utf8_normalize(others, "NFC").value_counts()
        return Counter(
            {pair["values"]: pair["counts"] for pair in counts.to_pylist() if pair["values"]}
        )


def unknown_words(
    label: str, words: Counter[str], meanings: tuple[str, ...], other: str
) -> DataError:
    common = words.most_common(20)
    options = " ".join(f"--status {shlex.quote(f'{word}={meanings[0]}')}" for word, _ in common)
    return DataError(
        f"{label} has words of unknown meaning: {', '.join(f'{w} ({n:,})' for w, n in common)}. "
        f"Add this, with {' or '.join(meanings[1:])} where that is meant:\n  {options}\n"
        f"Or, to pass over the column: {other}"
    )


def _tidied(values: pa.Array) -> pa.Array:
    """`wc-on-hold` and `On_Hold` are both `on hold`, and `'-1` is `-1`."""
    values = pc.replace_substring_regex(
        pc.utf8_lower(pc.utf8_normalize(values, "NFC")), r"^wc-|^'|\.0$", ""
    )
    return pc.replace_substring_regex(values, r"(\pL)[-_](\pL)", r"\1 \2")
