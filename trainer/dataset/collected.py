"""What the service has collected, joined to what the files say."""

import time
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from easerve.activity.kinds import EventKind, EventWeights
from easerve.activity.users import People, as_keys, user_keys
from easerve.arrays import Array
from easerve.catalogue.edits import Edit
from easerve.catalogue.listing import Listing
from easerve.state.catalogue import edits_since, read_head, read_listing
from easerve.state.database import Database
from easerve.state.documents import user_secret
from easerve.state.erasures import erased_keys
from easerve.state.events import Events
from easerve.state.links import merges
from easerve.state.reports import has_reports
from trainer.dataset.people import people_among
from trainer.read.events import EventNames
from trainer.read.interactions import Interactions
from trainer.read.tally import Tally

_EVENTS = pa.schema(
    {
        "number": "int64",
        "user": pa.binary(16),
        "item": "string",
        "event": "string",
        "time": "f8",
        "from_browser": "bool",
    }
)


@dataclass(frozen=True)
class Collected:
    secret: bytes
    events: pa.Table
    erased: Array
    edits: dict[str, Edit]
    listing: Listing | None  # that the edits were made on
    read_at: float
    wants_lines: bool  # of the export's orders, for the reports

    @classmethod
    def read(cls, database: Database, days: float, sample: bool) -> "Collected":
        store = Events(database, days)
        with database.reading() as connection:
            owners, reports = merges(connection), has_reports(connection)
        columns = (list(zip(*rows, strict=True)) for rows in store.for_training(sample))
        parts = (
            [numbers, list(map(owners.get, keys, keys)), *rest] for numbers, keys, *rest in columns
        )
        events = pa.Table.from_batches([pa.record_batch(part, _EVENTS) for part in parts], _EVENTS)
        erased = erased_keys(database)
        edits, listing = {}, None
        with database.reading() as connection:
            if not sample and (edits := edits_since(connection)[0]):
                current = read_head(connection).current
                listing = read_listing(connection, current) if current else None
        return cls(
            user_secret(database),
            events,
            erased,
            edits,
            listing,
            time.time(),
            reports and not sample,
        )

    @property
    def last_event(self) -> int:
        return pc.max(self.events["number"]).as_py() or 0

    def joined(
        self, rows: Interactions | None, weights: EventWeights
    ) -> tuple[Interactions, Interactions, Interactions, tuple[People, Array]]:
        """The files' rows, the shop's posted events and browsers', without erased users.

        Beside the people stands the user number of each of their keys.
        """
        rows, names = rows or _no_rows(), EventNames(weights)
        numbers = names.add(self.events["event"].combine_chunks())
        by_name, kind_by_name, described = names.as_posted()
        counts = kind_by_name[numbers] != EventKind.IMPRESSION
        events, numbers = self.events.filter(counts), numbers[counts]
        tallies = rows.tallies + [
            Tally("events", {}, len(counts), len(events), events=described)
        ] * bool(len(counts))

        posters = events["user"].combine_chunks().dictionary_encode()
        keys = np.append(
            user_keys(rows.user_ids.to_pylist(), self.secret),
            as_keys(posters.dictionary.to_pylist()),
        )
        people, users = people_among(keys, rows.addresses, self.secret, self.erased)
        # In the files' order, not in that of the keys, so that every home makes the same splits.
        numbers_by_key, first = np.unique(np.append(-1, users), return_index=True)
        by_key = np.argsort(np.argsort(first[numbers_by_key >= 0])).astype(np.int32)
        users = np.append(by_key, np.int32(-1))[users]
        ids = np.full(len(people.user_keys) + 1, -1)
        # A person with several names goes by their customer id, which is written last.
        in_files = np.arange(len(rows.user_ids))
        if rows.addresses:
            in_files = np.argsort(np.isin(keys[in_files], people.user_keys), kind="stable")
        ids[users[in_files]] = in_files
        rows = replace(
            rows,
            user_ids=rows.user_ids.take(pa.array(ids[:-1], mask=ids[:-1] < 0)),
            tallies=tallies,
        )
        items = events["item"].combine_chunks().dictionary_encode()
        posted = replace(
            rows,
            item_ids=items.dictionary,
            users=users[len(keys) - len(posters.dictionary) :][posters.indices.to_numpy()],
            items=items.indices.to_numpy(),
            weights=by_name[numbers],
            times=events["time"].to_numpy(),
            kinds=kind_by_name[numbers],
            orders=None,
            lines=None,
        )
        is_browser = events["from_browser"].to_numpy()
        rows = replace(rows, users=users[rows.users])
        shop, browsers = (
            posted.where((posted.users >= 0) & own) for own in (~is_browser, is_browser)
        )
        return rows.where(rows.users >= 0), shop, browsers, (people, by_key)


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
