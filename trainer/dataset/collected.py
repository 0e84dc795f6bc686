"""What the service has collected, joined to what the files say."""

import time
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from easerve.activity.kinds import EventKind, EventWeights
from easerve.activity.users import user_keys
from easerve.arrays import Array, places_in
from easerve.catalogue.edits import Edit
from easerve.catalogue.listing import Listing
from easerve.errors import DataError
from easerve.state.catalogue import edits_since, read_head, read_listing
from easerve.state.database import Database
from easerve.state.documents import user_secret
from easerve.state.events import Events
from trainer.read.events import EventNames
from trainer.read.interactions import Interactions
from trainer.read.tally import Tally

_EVENTS = pa.schema(
    {"number": "int64", "user": pa.binary(16), "item": "string", "event": "string", "time": "f8"}
)


@dataclass(frozen=True)
class Collected:
    secret: bytes
    events: pa.Table
    erased: Array
    edits: dict[str, Edit]
    listing: Listing | None  # that the edits were made on
    read_at: float

    @classmethod
    def read(cls, database: Database, days: float, sample: bool) -> "Collected":
        store = Events(database, days)
        parts = (list(zip(*rows, strict=True)) for rows in store.for_training(sample))
        events = pa.Table.from_batches([pa.record_batch(part, _EVENTS) for part in parts], _EVENTS)
        erased = np.frombuffer(b"".join(store.erased()), "S16")
        edits, listing = {}, None
        with database.reading() as connection:
            if not sample and (edits := edits_since(connection)[0]):
                current = read_head(connection).current
                listing = read_listing(connection, current) if current else None
        return cls(user_secret(database), events, erased, edits, listing, time.time())

    @property
    def last_event(self) -> int:
        return pc.max(self.events["number"]).as_py() or 0

    def joined(
        self, rows: Interactions | None, weights: EventWeights
    ) -> tuple[Interactions, Array]:
        """With the events and without erased users; and each user's key."""
        rows = rows or _no_rows()
        keys = user_keys(rows.user_ids.to_pylist(), self.secret)
        if len(self.events):
            rows, keys = self._with_events(rows, keys, weights)
        if not len(keys):
            advice = "".join(f"\n{tally}" for tally in rows.tallies)
            raise DataError(f"There are no events to train on. Post some, or name a file.{advice}")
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
            kinds=rows.kinds[present],
        ), keys[kept]

    def _with_events(
        self, rows: Interactions, keys: Array, weights: EventWeights
    ) -> tuple[Interactions, Array]:
        names = EventNames(weights)
        numbers = names.add(self.events["event"].combine_chunks())
        by_name, kind_by_name, described = names.as_posted()
        counts = kind_by_name[numbers] != EventKind.IMPRESSION
        tally = Tally("events", {}, len(counts), int(counts.sum()), events=described)
        if not counts.any():
            return replace(rows, tallies=[*rows.tallies, tally]), keys
        events, numbers = (
            self.events.filter(counts).combine_chunks().to_batches()[0],
            numbers[counts],
        )
        users = events["user"].dictionary_encode()
        more_keys = np.frombuffer(b"".join(users.dictionary.to_pylist()), "S16")
        item_ids = pc.unique(pa.concat_arrays([rows.item_ids, events["item"]])).sort()
        return replace(
            rows,
            user_ids=pa.concat_arrays([rows.user_ids, pa.nulls(len(more_keys), pa.string())]),
            item_ids=item_ids,
            users=np.append(rows.users, users.indices.to_numpy() + np.int32(len(keys))),
            items=np.append(
                places_in(item_ids, rows.item_ids)[rows.items], places_in(item_ids, events["item"])
            ),
            weights=np.append(rows.weights, by_name[numbers]),
            kinds=np.append(rows.kinds, kind_by_name[numbers]),
            times=np.append(rows.times, events["time"].to_numpy()),
            tallies=[*rows.tallies, tally],
        ), np.append(keys, more_keys)


def _no_rows() -> Interactions:
    ids, numbers = pa.array([], pa.string()), np.empty(0, np.int32)
    return Interactions(
        ids,
        ids,
        numbers,
        numbers,
        np.empty(0, "f4"),
        np.empty(0),
        np.empty(0, "u1"),
        "timestamp",
        {},
        [],
    )
