"""The file of `--user-weights`."""

import pyarrow.compute as pc

from easerve.arrays import as_mask
from easerve.errors import DataError
from trainer.read import cells as cell
from trainer.read.formats.sources import open_tables
from trainer.read.ids import as_ids
from trainer.read.roles import ColumnFinder
from trainer.read.shops import WEIGHT_NAMES
from trainer.recipe import Reading
from trainer.source import Source


def read_user_weights(reading: Reading) -> dict[str, float]:
    finder, weights = ColumnFinder(WEIGHT_NAMES), dict[str, float]()
    with open_tables(Source(str(reading.user_weights)), finder, reading) as tables:
        for table in tables:
            roles = finder.roles(table)
            for role in WEIGHT_NAMES.keys() - roles.keys():
                raise finder.missing(table, role)
            for batch in table.batches(list(roles.values())):
                users = as_ids(cell.text(batch.cells[roles["user_id"]]), table.name)
                values = cell.numbers(batch.cells[roles["weight"]])
                unreadable = as_mask(pc.not_equal(users, "")) & ~(values >= 0)
                for line in [*batch.broken, *batch.lines[unreadable]]:
                    raise DataError(
                        f"{table.name}, line {line}: a weight must be a number, 0 or more."
                    )
                weights.update(zip(users.to_pylist(), values.tolist(), strict=True))
    return {user: weight for user, weight in weights.items() if user}
