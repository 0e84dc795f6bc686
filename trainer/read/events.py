"""The names in an event column: what each means, and how often it occurs."""

import re
import shlex
from collections import Counter

import numpy as np
import pyarrow as pa

from easerve.activity.kinds import IGNORED, KINDS, EventKind, EventWeights, Meaning, meaning_of
from easerve.arrays import Array
from easerve.errors import DataError
from easerve.names import name_key
from trainer.read.ids import coded

BLANK = "(blank)"
MOST_NAMES = 200


def events_of_files(has_column: dict[str, bool], weights: EventWeights) -> dict[str, str]:
    """For files without an event column, such as `views.csv` beside `orders.csv`: each one's event.

    None has any where nothing says that they differ.
    """
    events = {}
    for name in (name for name, has in has_column.items() if not has):
        stem = name.partition(".")[0]
        words = re.findall(r"[^\W\d_]+", stem)
        runs = (
            "_".join(words[a:b])
            for size in (4, 3, 2, 1)
            for a, b in enumerate(range(size, len(words) + 1))
        )
        forms = [
            stem,
            *(
                form
                for run in runs
                for form in (run, run.removesuffix("s"), run.removesuffix("es"))
            ),
        ]
        known = [(form, meaning) for form in forms if (meaning := meaning_of(form, weights))]
        # In `order_returns`, the word that is no purchase decides.
        events[name] = next((f for f, m in known if m.weight != 1), known[0][0] if known else stem)
    differ = any((m := meaning_of(event, weights)) and m.weight != 1 for event in events.values())
    return events if len(has_column) > 1 and (differ or any(has_column.values())) else {}


class EventNames:
    def __init__(self, weights: EventWeights) -> None:
        self._weights = weights
        self._numbers: dict[str, int] = {}
        self._counts: Counter[str] = Counter()

    def add(self, cells: pa.Array) -> Array:
        """The number of each row's name."""
        events = coded(cells)
        names = [name or BLANK for name in events.dictionary.to_pylist()]
        numbers = [self._numbers.setdefault(name, len(self._numbers)) for name in names]
        rows = events.indices.to_numpy()
        for name, count in zip(names, np.bincount(rows, minlength=len(names)), strict=True):
            self._counts[name] += int(count)
        return np.array(numbers, np.int32)[rows]

    def settle(self, source: str) -> tuple[Array, Array, dict[str, tuple[int, str]]]:
        """For a file. An unknown name stops the run, unless every row has it."""
        meanings = {name: meaning_of(name, self._weights) for name in self._numbers}
        if len(set(map(name_key, meanings))) == 1:
            meanings = {n: m or Meaning(EventKind.PURCHASE, 1) for n, m in meanings.items()}
        unknown = [name for name, _ in self._counts.most_common() if meanings[name] is None]
        if len(meanings) > MOST_NAMES and unknown:
            raise DataError(
                f"{source}: the event column has {len(meanings):,} different values, such as "
                f"{unknown[0]!r}. If they are not kinds of event, add --column event=none."
            )
        if unknown:
            listed = (
                f"  {n}: {c:,} ({meanings[n] or 'unknown'})" for n, c in self._counts.most_common()
            )
            options = (f"--event-weight {shlex.quote(f'{name}=0')}" for name in unknown)
            raise DataError(
                "\n".join(
                    [
                        f"{source} has events of unknown meaning:",
                        *listed,
                        "To ignore them, add this. In place of 0, give a weight (a purchase has 1) "
                        f"or a kind ({', '.join(KINDS)}).",
                        "  " + " ".join(options),
                    ]
                )
            )
        return self._tables(meanings)

    def as_posted(self) -> tuple[Array, Array, dict[str, tuple[int, str]]]:
        """For events that were posted, where an unknown name weighs nothing."""
        return self._tables({name: meaning_of(name, self._weights) for name in self._numbers})

    def _tables(
        self, meanings: dict[str, Meaning | None]
    ) -> tuple[Array, Array, dict[str, tuple[int, str]]]:
        """Each number's weight and kind, and a description of each name."""
        known = [meaning or IGNORED for meaning in meanings.values()]
        weights = np.array([meaning.weight for meaning in known], np.float32)
        kinds = np.array([meaning.kind for meaning in known], np.uint8)
        return weights, kinds, self._described(meanings)

    def _described(self, meanings: dict[str, Meaning | None]) -> dict[str, tuple[int, str]]:
        return {
            name: (count, str(meanings[name] or "unknown, so it weighs nothing"))
            for name, count in self._counts.most_common(MOST_NAMES)
        }
