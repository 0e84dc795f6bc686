"""The file of `--users`: a customer's id or e-mail address on each row."""

import pyarrow as pa
import pyarrow.compute as pc

from easerve.errors import DataError
from trainer.read.formats.sources import open_tables
from trainer.read.ids import as_ids, coded
from trainer.read.orders import is_nobody, users_of
from trainer.read.roles import ColumnFinder
from trainer.read.shops import INTERACTION_NAMES
from trainer.recipe import Reading
from trainer.source import Source

_ROLES = ("user_id", "email")


def read_user_list(location: str, reading: Reading) -> pa.Array:
    """Each distinct one, in the file's order."""
    finder = ColumnFinder({role: INTERACTION_NAMES[role] for role in _ROLES})
    parts = [pa.array([], pa.string())]
    with open_tables(Source(location), finder, reading) as tables:
        for table in tables:
            if not (roles := finder.roles(table)):
                raise finder.missing(table, "user_id")
            for batch in table.batches(list(dict.fromkeys(roles.values()))):
                for line in batch.broken:
                    raise DataError(f"{table.name}, line {line}: the row cannot be read.")
                cells = pa.record_batch({role: batch.cells[name] for role, name in roles.items()})
                parts.append(as_ids(coded(users_of(cells)).dictionary_decode(), table.name))
    users = pc.unique(pa.concat_arrays(parts))
    return users.filter(pc.invert(is_nobody(users)))
