"""Each intent's accuracy through `easerve train` and `easerve recommend`, with no options."""

import shutil
from argparse import Namespace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.harness import EASERVE, arguments, header, row, timed
from benchmarks.peers.tifu_knn import tifu_knn
from easerve.arrays import places_in
from trainer.dataset.loading import load_dataset
from trainer.evaluate.baselines import MOST_FREQUENT, baselines
from trainer.evaluate.report import lists_for, values_of
from trainer.evaluate.splits import from_file
from trainer.recipe import Reading

SETS = {
    "ta-feng": "next",
    "retail-next-order": "next",
    "tmall": "next",
    "diginetica": "next",
    "retail-baskets": "together",
    "amazon-beauty": "discover",
    "amazon-sports": "discover",
    "online-retail": "discover",
    "citeulike-a": "discover",
    "movielens-1m": "discover",
    "lastfm": "discover",
}


def judged(args: Namespace, name: str, intent: str) -> None:
    folder, home = args.data / name, args.scratch / f"auto-{name}"
    train, items, out = folder / "train.parquet", folder / "items.parquet", home / "lists.parquet"
    shutil.rmtree(home, ignore_errors=True)
    cost = timed(*EASERVE, "train", train, "--home", home, *["--items", items] * items.exists())
    asked = folder / "baskets.parquet" if intent == "together" else train
    timed(*EASERVE, "recommend", asked, "--home", home, "--intent", intent, "--out", out)
    data = load_dataset(train, Reading(items=items if items.exists() else None))
    if intent == "together":  # the test's users are the baskets
        data = load_dataset(asked, Reading(items=items))
    split = from_file(data, folder / "test.parquet", Reading(), with_repeats=intent == "next")
    lists = [_read_lists(out, data.user_ids, data.listing.ids)[split.users]]
    if intent == "next" and "rivals" in args.only:
        lists.append(lists_for(baselines(data, "next")[MOST_FREQUENT], split, 10))
        lists += [tifu_knn(data, split.users)] if data.clock else []
    cells = [
        " / ".join(
            f"{values_of(m, one, split.held_out).mean():.4f}" for m in ("ndcg@10", "recall@10")
        )
        for one in lists
    ]
    row(name, intent, *[*cells, "", ""][:3], f"{cost.seconds:.0f}", f"{cost.gigabytes:.1f}")


def _read_lists(path: Path, user_ids: pa.Array, item_ids: pa.Array) -> np.ndarray:
    """The last row stands for a user who is not in the file."""
    table, lists = pq.read_table(path), np.full((len(user_ids) + 1, 10), -1)
    users = places_in(user_ids, table["user_id"].combine_chunks())
    items = places_in(item_ids, table["item_id"].combine_chunks())
    lists[users, table["rank"].to_numpy() - 1] = items
    return lists


if __name__ == "__main__":
    args = arguments(__doc__, ("easerve", "rivals"))
    rivals = "Their most frequent", "TIFU-KNN"
    header("Data", "Intent", "NDCG@10 / Recall@10", *rivals, "Seconds to train", "Peak GB")
    for name in args.sets or SETS:
        judged(args, name, SETS[name])
