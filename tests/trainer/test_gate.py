import csv
import shutil
from datetime import datetime, timedelta

import numpy as np
import pytest

from easerve.errors import RejectedError
from easerve.registry.registry import Registry
from easerve.registry.releases import Releases
from easerve.settings import Settings
from easerve.state.database import Database
from tests.shops import run_job, write_csv
from trainer.pipeline import train
from trainer.progress import Progress
from trainer.recipe import Fitting, Recipe
from trainer.sample import write_sample


class Exports:
    """The sample shop's orders, taken as real data, and what can become of them overnight."""

    def __init__(self, folder):
        write_sample(folder)
        self.settings, self.path = Settings(home=folder / "home"), folder / "orders.csv"
        events = csv.reader(self.path.read_text().splitlines())
        self.header, *rows = ((u, i, t) for u, i, e, t in events if e in ("event", "purchase"))
        self.rows = sorted((row for row in rows if row[2] < "2026-11"), key=lambda row: row[2])
        self.random = np.random.default_rng(0)
        self.live = self.train(self.rows)

    def train(self, rows, **fitting):
        write_csv(self.path, [self.header, *rows])
        return train(Recipe(interactions=self.path, fitting=Fitting(**fitting)), self.settings)

    def retrain(self, rows, **request):
        write_csv(self.path, [self.header, *rows])
        return run_job(self.settings, **request)

    def day_of(self, count, items):
        start, users = datetime.fromisoformat(self.rows[-1][2]), [row[0] for row in self.rows]
        times = (start + timedelta(days=part) for part in np.linspace(0, 1, count))
        picks = self.random.choice(users, count), self.random.choice(items, count)
        return self.rows + list(zip(*picks, times, strict=True))

    def truncated(self):
        return self.rows[: len(self.rows) // 2]

    def without_its_last_week(self):
        return [row for row in self.rows if row[2] < "2026-10-25"]

    def shuffled_down_the_column(self):
        items = self.random.permutation([row[1] for row in self.rows])
        return [(user, item, time) for (user, _, time), item in zip(self.rows, items, strict=True)]

    def relabelled(self):
        items = sorted({row[1] for row in self.rows})
        labels = dict(zip(items, self.random.permutation(items), strict=True))
        return [(user, labels[item], time) for user, item, time in self.rows]

    def ordinary_day(self):
        return self.day_of(60, [row[1] for row in self.rows])

    def seasonal_peak(self):
        return self.day_of(len(self.rows) // 3, [row[1] for row in self.rows[:12]])

    def many_new_items(self):
        return self.day_of(len(self.rows) // 5, [f"new-{n}" for n in range(300)])


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    exports = Exports(tmp_path_factory.mktemp("exports"))
    shutil.copytree(exports.settings.home, exports.path.with_name("untouched"))
    return exports


@pytest.fixture
def exports(trained):
    shutil.rmtree(trained.settings.home)
    shutil.copytree(trained.path.with_name("untouched"), trained.settings.home)
    trained.random = np.random.default_rng(0)
    return trained


@pytest.mark.parametrize(
    ("export", "reason"),
    [
        ("truncated", "shrank"),
        ("without_its_last_week", "7 days earlier"),
        ("shuffled_down_the_column", "bought together in orders.csv"),
        ("relabelled", "bestsellers in orders.csv"),
    ],
)
def test_a_broken_export_is_rejected(exports, export, reason):
    with pytest.raises(RejectedError, match=f"{reason}.*easerve models promote"):
        exports.retrain(getattr(exports, export)())
    assert Registry(exports.settings).current() == exports.live.version


@pytest.mark.parametrize("export", ["ordinary_day", "seasonal_peak", "many_new_items"])
def test_real_change_passes(exports, export):
    assert (
        exports.retrain(getattr(exports, export)()).version == Registry(exports.settings).current()
    )


def test_a_worse_model_is_rejected_and_its_recipe_counts_once_it_is_promoted(exports):
    with pytest.raises(RejectedError, match=r"does only") as caught:
        exports.train(exports.rows, set=["novelty=9"])
    assert exports.retrain(exports.rows).recipe["fitting"]["set"] == []
    with Database(exports.settings) as database:
        Releases(Registry(exports.settings), database).promote(caught.value.version)
    assert exports.retrain(exports.rows).recipe["fitting"]["set"] == ["novelty=9"]


def test_a_retrain_keeps_the_parameters_until_asked_or_the_data_changes_much(exports):
    warm = exports.retrain(exports.ordinary_day())
    assert (warm.parameters, warm.tuning) == (exports.live.parameters, exports.live.tuning)
    asked = exports.retrain(exports.ordinary_day(), search=True)
    assert asked.tuning != warm.tuning
    assert exports.retrain(exports.seasonal_peak()).tuning != asked.tuning


class Stages(Progress):
    def __init__(self):
        self.names = []

    def stage(self, name):
        self.names.append(name.split()[0])
        return super().stage(name)


def test_small_changes_add_up_to_a_check_and_then_to_a_search(exports):
    """Rows change, as in a moving window, while their number stays the same."""

    def night(number):
        gone = number * len(exports.rows) // 55
        moved = [
            (u, i, datetime.fromisoformat(t) + timedelta(1)) for u, i, t in exports.rows[-gone:]
        ]
        stages = Stages()
        exports.retrain(exports.rows[:-gone] + moved, progress=stages)
        return "Judging" in stages.names, "Tuning" in stages.names

    assert [night(number) for number in (1, 2, 3, 8)] == [
        (False, False),
        (True, False),
        (False, False),
        (True, True),
    ]


def test_a_model_that_gave_way_to_plain_ease_is_searched_again_the_next_night(exports):
    path = exports.settings.home / "models" / exports.live.version / "manifest.json"
    plain = dict.fromkeys(exports.live.parameters, 0) | {"l2": 100, "min_users": 3}
    path.write_text(exports.live.model_copy(update={"parameters": plain}).model_dump_json())
    assert exports.retrain(exports.rows).parameters == exports.live.parameters
