"""What the service has collected, joined to what the files say."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from easerve.compiled import Array
from easerve.errors import DataError
from easerve.events import event_weight
from easerve.model.changes import Change, with_values
from easerve.model.histories import user_keys
from easerve.state.changes import changes_since
from easerve.state.database import Database
from easerve.state.documents import user_secret
from easerve.state.events import Events
from trainer.read.ids import places_in
from trainer.read.interactions import Interactions
from trainer.read.items import Items
from trainer.read.tally import Tally

_EVENTS = pa.schema(
    {"number": "int64", "user": pa.binary(16), "item": "string", "event": "string", "time": "f8"}
)


@dataclass(frozen=True)
class Collected:
    secret: bytes
    events: pa.Table
    erased: Array
    changes: dict[str, Change]

    @classmethod
    def read(cls, database: Database, days: float, sample: bool) -> "Collected":
        store = Events(database, days)
        parts = (list(zip(*rows, strict=True)) for rows in store.for_training(sample))
        events = pa.Table.from_batches([pa.record_batch(part, _EVENTS) for part in parts], _EVENTS)
        erased = np.frombuffer(b"".join(store.erased()), "S16")
        return cls(
            user_secret(database), events, erased, {} if sample else changes_since(database)[0]
        )

    @property
    def last_event(self) -> int:
        return pc.max(self.events["number"]).as_py() or 0

    def joined(
        self, rows: Interactions | None, weights: dict[str, float]
    ) -> tuple[Interactions, Array]:
        """With the events and without erased users; and each user's key."""
        if rows is None and not len(self.events):
            raise DataError("There are no events to train on. Post some, or name a file.")
        rows = rows or _no_rows()
        keys = user_keys(rows.user_ids.to_pylist(), self.secret)
        if len(self.events):
            rows, keys = self._with_events(rows, keys, weights)
        # Two spellings of one e-mail address are one user, and an erased user is none.
        distinct, first, numbers = np.unique(keys, return_index=True, return_inverse=True)
        kept = np.zeros(len(keys), bool)
        kept[first[~np.isin(distinct, self.erased)]] = True
        if kept.all():
            return rows, keys
        users = first[numbers][rows.users]
        present = kept[users]
        if not present.any():
            raise DataError("Every user in the data has been erased.")
        used, items = np.unique(rows.items[present], return_inverse=True)
        return replace(
            rows,
            user_ids=rows.user_ids.filter(kept),
            item_ids=rows.item_ids.take(used),
            users=(np.cumsum(kept, dtype=np.int32) - 1)[users[present]],
            items=items.astype(np.int32),
            weights=rows.weights[present],
            times=rows.times[present],
        ), keys[kept]

    def with_added_items(self, listed: Items) -> Items:
        """Items that were added through the service since the export take part as its own do."""
        known = {*listed.table["item_id"].to_pylist(), *listed.aliases} if self.changes else ()
        fields = {
            i: c.fields_after(listed.as_of) for i, c in self.changes.items() if i not in known
        }
        added = {item_id: values for item_id, values in fields.items() if "title" in values}
        table = with_values(
            listed.table, list(added), dict(enumerate(added.values(), len(listed.table)))
        )
        return replace(
            listed, table=table, published=np.append(listed.published, np.ones(len(added), bool))
        )

    def _with_events(
        self, rows: Interactions, keys: Array, weights: dict[str, float]
    ) -> tuple[Interactions, Array]:
        events = self.events.combine_chunks().to_batches()[0]
        users, kinds = events["user"].dictionary_encode(), events["event"].dictionary_encode()
        more_keys = np.frombuffer(b"".join(users.dictionary.to_pylist()), "S16")
        item_ids = pc.unique(pa.concat_arrays([rows.item_ids, events["item"]])).sort()
        strengths = np.array([event_weight(k, weights) for k in kinds.dictionary.to_pylist()], "f4")
        return replace(
            rows,
            user_ids=pa.concat_arrays([rows.user_ids, pa.nulls(len(more_keys), pa.string())]),
            item_ids=item_ids,
            users=np.append(rows.users, users.indices.to_numpy() + np.int32(len(keys))),
            items=np.append(
                places_in(item_ids, rows.item_ids)[rows.items], places_in(item_ids, events["item"])
            ),
            weights=np.append(rows.weights, strengths[kinds.indices.to_numpy()]),
            times=np.append(rows.times, events["time"].to_numpy()),
            tallies=[*rows.tallies, Tally("events", {}, len(events), len(events))],
        ), np.append(keys, more_keys)


def _no_rows() -> Interactions:
    ids, numbers = pa.array([], pa.string()), np.empty(0, np.int32)
    return Interactions(
        ids, ids, numbers, numbers, np.empty(0, "f4"), np.empty(0), "timestamp", {}, []
    )
