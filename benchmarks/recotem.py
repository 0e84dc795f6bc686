"""Recotem, driven through its own command."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.harness import Cost, free_port, running, timed, wait_for

ENV = {"RECOTEM_SIGNING_KEYS": "bench:" + "0" * 64, "RECOTEM_ENV": "development"}


def train(venv: Path, source: Path, folder: Path, **training: object) -> Cost:
    folder.mkdir(parents=True, exist_ok=True)
    recipe = {
        "name": "bench",
        "source": {"type": "parquet", "path": str(source.resolve())},
        "schema": {"user_column": "user_id", "item_column": "item_id"},
        "training": {"algorithms": ["DenseSLIM"], **training},
        "output": {"path": str(folder / "bench.recotem")},
    }
    (folder / "bench.yaml").write_text(json.dumps(recipe))
    return timed(venv / "bin/recotem", "train", folder / "bench.yaml", env=ENV)


@contextmanager
def serving(venv: Path, folder: Path) -> Iterator[str]:
    """The URL that takes `seed_items`."""
    port = free_port()
    command = (venv / "bin/recotem", "serve", "--recipes", folder, "--insecure-no-auth")
    limits = {f"RECOTEM_MAX_{name}_BYTES": str(2**32) for name in ("ARTIFACT", "PAYLOAD")}
    with running(*command, "--port", port, core=0, env=ENV | limits):
        base = wait_for(f"http://127.0.0.1:{port}", "/v1/health")
        yield base + "/v1/recipes/bench:recommend-related"
