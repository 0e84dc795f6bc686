"""`together`, `similar`, `audience` and items that have stopped selling, on public data."""

import shutil
from argparse import Namespace
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import easerve
from benchmarks.harness import EASERVE, arguments, header, row, timed
from easerve.clock import DAY
from easerve.model import Model
from trainer.batch.audience import audience_of
from trainer.batch.customers import Customers
from trainer.compare.comparison import Plan, compare
from trainer.dataset.loading import load_dataset
from trainer.evaluate.report import measure
from trainer.evaluate.splits import from_file, make_split
from trainer.models.fitter import pipeline_of
from trainer.models.kinds import AUTO
from trainer.progress import SILENT
from trainer.recipe import Reading, Solving
from trainer.tune.training import tune_and_fit


def trained(args: Namespace, name: str, *words: object) -> Model:
    shutil.rmtree(home := args.scratch / f"shelves-{name}", ignore_errors=True)
    timed(*EASERVE, "train", *words, "--home", home)
    return easerve.load(home)


def listed(model: Model, item_id: str, intent: str, limit: int) -> list[str]:
    items = model.recommend(history=[item_id], intent=intent, limit=limit)["items"]
    return [item["item_id"] for item in items]


def sparse_baskets(args: Namespace) -> None:
    """Ta-Feng's baskets, and a tenth of its customers' alone."""
    table = pq.read_table(args.data / "ta-feng/train.parquet")
    header("Baskets, NDCG@10", "Same-order counts", "together")
    for name, every in (("ta-feng", 1), ("a tenth of it", 10)):
        path = args.scratch / "sparse-baskets.parquet"
        pq.write_table(
            table.filter(table["user_id"].cast(pa.int64()).to_numpy() % every == 0), path
        )
        models = compare(
            str(path), Reading(), Solving(), Plan((), ["ndcg@10"], None, 1, "together"), SILENT
        ).models
        row(
            name,
            *(
                f"{models[n].accuracy['ndcg@10'].mean:.4f}"
                for n in ("same-order counts", "together")
            ),
        )


def similar(args: Namespace) -> None:
    folder = args.data / "movielens-1m"
    items = pq.read_table(folder / "items.parquet")
    genres = dict(
        zip(items["item_id"].to_pylist(), map(set, items["genres"].to_pylist()), strict=True)
    )
    pq.write_table(items.drop_columns("genres"), titles := args.scratch / "titles.parquet")
    header("Share of a film's top ten with a genre of its own", "discover", "similar")
    for name, options in (("no items file", []), ("titles alone", ["--items", titles])):
        model = trained(args, "films", folder / "train.parquet", *options)
        films = [model.catalogue.ids[item] for item in np.flatnonzero(model.version.buyers >= 5)]
        shares = (
            np.mean(
                [
                    bool(genres[film] & genres[other])
                    for film in films
                    for other in listed(model, film, intent, 10)
                ]
            )
            for intent in ("discover", "similar")
        )
        row(name, *(f"{share:.1%}" for share in shares))


def audience(args: Namespace) -> None:
    folder = args.data / "retail-next-order"
    model = trained(args, "audience", folder / "train.parquet", "--items", folder / "items.parquet")
    data = load_dataset(folder / "train.parquet", Reading(items=folder / "items.parquet"))
    split, histories = from_file(data, folder / "test.parquet", Reading()), data.histories
    heaviest, hits = np.argsort(-data.log.lengths, kind="stable"), []
    for item in np.argsort(-data.item_users, kind="stable")[:200]:
        buyers = split.users[split.held_out.owners[split.held_out.items == item]]
        ours = audience_of(model, Customers(data.user_ids, histories, 0), item, 100)[0]
        theirs = heaviest[~np.isin(heaviest, histories.owners[histories.items == item])][:100]
        hits.append([np.isin(users, buyers).mean() for users in (theirs, ours)])
    header("Precision of the top 100", "The heaviest buyers", "audience")
    row("retail-next-order", *(f"{share:.4f}" for share in np.mean(hits, 0)))


def stopped(args: Namespace) -> None:
    (source,) = (args.data / "raw/online-retail").glob("*.csv*")
    model = trained(args, "raw-retail", source)
    catalogue, end = model.catalogue, model.manifest.newest_interaction
    last = catalogue.columns["last_sale"].whole.cast(pa.int64()).fill_null(0).to_numpy()
    is_old = last < end - 180 * DAY
    selling = [catalogue.ids[item] for item in np.flatnonzero(catalogue.available & ~is_old)]
    header("Top eights with an item unsold for 180 days", "Share")
    for intent in ("discover", "together", "similar"):
        lists = (
            [catalogue.index[i] for i in listed(model, item_id, intent, 8)] for item_id in selling
        )
        row(intent, f"{np.mean([is_old[items].any() for items in lists]):.1%}")
    split = make_split(load_dataset(source, Reading(), min_users=None), "time", 0)
    fitted = tune_and_fit(AUTO, split.train, {}, Solving())
    header("The last tenth by time", "NDCG@10")
    for name, drops in (("with every item", False), ("without those that stopped", True)):
        data = replace(split.train, drops_stopped=drops)
        pipeline = pipeline_of(fitted.scorer, data, fitted.parameters, "discover", fitted.stages)
        row(name, f"{measure(pipeline, split, 'ndcg@10').mean():.4f}")


if __name__ == "__main__":
    parts = {
        "baskets": sparse_baskets,
        "similar": similar,
        "audience": audience,
        "stopped": stopped,
    }
    args = arguments(__doc__, tuple(parts))
    for part in args.only:
        parts[part](args)
