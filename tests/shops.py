"""Small generated data with a known answer: customers keep to one of three aisles."""

import csv
import sys
from contextlib import contextmanager
from unittest.mock import patch

import httpx
import numpy as np

import easerve
from app.service import create_app
from easerve import cli
from easerve.settings import Settings
from easerve.state.database import Database
from easerve.state.jobs import Jobs
from tests.servers import serving
from trainer.pipeline import retrain, train
from trainer.progress import SILENT, Progress
from trainer.recipe import Fitting, Reading, Recipe

AISLES = ("tea", "bike", "book")
KEY = "a-key-for-tests"
WITH_KEY = {"X-API-Key": KEY}


def write_csv(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return path


def ids(answer):
    return [item["item_id"] for item in answer["items"]]


class Interrupting(Progress):
    """Does something else in the middle of a run, once a stage has begun."""

    def __init__(self, stage, action):
        self._stage, self._action = stage, action

    @contextmanager
    def stage(self, name):
        if name.startswith(self._stage):
            self._action()
        yield


def run_job(settings, progress=SILENT, **request):
    """Request a retrain and run it here, as a worker would."""
    with Database(settings) as database:
        jobs = Jobs(database)
        jobs.request(**request)
        job = jobs.claim()
        try:
            return retrain(job, settings, progress)
        finally:
            jobs.cancel(job.job_id)  # unless it has ended


class Shop:
    def __init__(self, folder):
        self.home = folder / "home"
        random = np.random.default_rng(0)
        chances = np.arange(8, 0, -1) / 36
        self.rows = [
            (f"user{user}@example.com", f"{AISLES[user % 3]}-{item}", 1_700_000_000 + 999 * moment)
            for user in range(90)
            for item, moment in zip(
                random.choice(8, 4, replace=False, p=chances),
                random.integers(9999, size=4),
                strict=True,
            )
        ]
        self.orders = folder / "orders.csv"
        self.write_orders(self.rows)
        products = [
            (f"{aisle}-{item}", f"The {aisle} no. {item}", aisle, 5.5 + item, 1234.5 + item)
            for aisle in AISLES
            for item in range(9)  # nobody has bought number 8
        ]
        header = ("item_id", "title", "aisle", "price", "cost")
        self.products = write_csv(folder / "products.csv", [header, *products])

    def write_orders(self, rows):
        write_csv(self.orders, [("user_id", "item_id", "timestamp"), *rows])

    def recipe(self, model="cease", items=True, solver="auto", **parameters):
        assignments = [f"{name}={value}" for name, value in parameters.items()]
        return Recipe(
            interactions=self.orders,
            reading=Reading(items=self.products if items else None),
            fitting=Fitting(model=model, set=assignments, solver=solver),
        )

    def train(self, *arguments, **options):
        train(self.recipe(*arguments, **options), Settings(home=self.home), forced=True)
        model = easerve.load(self.home)
        model.warm_up()
        return model

    def retrain(self, **request):
        return run_job(Settings(home=self.home), **request)

    def command(self, *words):
        """Run `easerve WORDS` in this process. Returns its exit status, or its error message."""
        with patch.object(sys, "argv", ["easerve", *map(str, words), "--home", str(self.home)]):
            try:
                cli.main()
            except SystemExit as ending:
                return ending.code

    def edit_products(self, old, new):
        assert old in self.products.read_text()
        self.products.write_text(self.products.read_text().replace(old, new))

    @contextmanager
    def client(self, **settings):
        app = create_app(Settings(**{"home": self.home, "api_key": KEY} | settings))
        with serving(app) as url, httpx.Client(base_url=url, timeout=60) as client:
            yield client
