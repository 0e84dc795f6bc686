"""A real Dask scheduler with two worker processes."""

import sys
from contextlib import ExitStack

import numpy as np
import pytest

from easerve.recommend.ranking import joined
from tests.matrices import binary, dataset_of, matrix_of
from tests.servers import eventually, free_port, listening, running
from trainer.models.fitter import Fitter, pipeline_of
from trainer.models.kinds import KINDS
from trainer.pool import local, open_pool, ranked
from trainer.progress import Progress
from trainer.solvers.blocks import Blocks, Sizes
from trainer.solvers.exact import Exact

DATA = dataset_of(binary(np.random.default_rng(0), 300, 600, density=0.02))


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    port, dask = free_port(), (sys.executable, "-m", "dask")
    address = f"tcp://127.0.0.1:{port}"
    options = ("--host", "127.0.0.1", "--no-dashboard")
    env = {"DASK_TEMPORARY_DIRECTORY": str(tmp_path_factory.mktemp("dask"))}
    with ExitStack() as stack:
        scheduler = ("scheduler", "--port", port, "--dashboard-address", "127.0.0.1:0", *options)
        stack.enter_context(running(*dask, *scheduler, env=env))
        eventually(lambda: listening(port))
        worker = (*dask, "worker", address, "--nthreads", 1, "--no-nanny", *options)
        workers = [stack.enter_context(running(*worker, env=env)) for _ in range(2)]
        with open_pool(address) as pool:
            pool.args[0].wait_for_workers(2, 60)
            yield pool, workers


def test_logistic_lrec_ranks_the_same_on_the_cluster(cluster):
    scorer = Fitter(KINDS["lrec"], DATA, 1, Exact()).fit({"l2": 50})
    pipeline = pipeline_of(scorer, DATA, {})
    here, there = (
        joined(ranked(pipeline, DATA.histories, 5, pool)) for pool in (local, cluster[0])
    )
    np.testing.assert_array_equal(here.items, there.items)


@pytest.mark.parametrize("killing", [False, True], ids=["whole", "a worker killed midway"])
def test_blocks_give_the_same_model_on_the_cluster(cluster, killing):
    pool, workers = cluster

    class Killer(Progress):
        def advance(self, done):
            if killing and done > 0.3:
                workers[0].kill()

    def fitted(solver):
        return matrix_of(Fitter(KINDS["ease"], DATA, 1, solver).fit({"l2": 5}), DATA.item_count)

    sizes = Sizes(10, 8, 40, 20)
    np.testing.assert_array_equal(fitted(Blocks(sizes, pool, Killer())), fitted(Blocks(sizes)))
    assert (workers[0].poll() is not None) == killing
