"""What the benchmarks share: arguments, timed processes, servers, load and tables."""

import argparse
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import httpx

KEY = "a-key-for-benchmarks"
HERE = Path(__file__).parent
EASERVE = (sys.executable, "-m", "easerve")


class Cost(NamedTuple):
    seconds: float
    gigabytes: float


class Load(NamedTuple):
    rate: float
    p50_ms: float
    p99_ms: float


def arguments(description: str, parts: Sequence[str] = ()) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "data", type=lambda text: Path(text).resolve(), help="the folder of public data sets"
    )
    scratch = Path(tempfile.gettempdir()) / "easerve-benchmarks"
    parser.add_argument("--scratch", type=Path, default=scratch, help="for generated files")
    parser.add_argument("--peers", type=Path, default=scratch / "peers", help="the peers' venv")
    parser.add_argument("--recotem", type=Path, default=scratch / "recotem", help="Recotem's venv")
    parser.add_argument("--other", type=Path, help="another checkout of easerve, to compare with")
    parser.add_argument("--sets", nargs="+", help="only these data sets")
    if parts:
        parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parsed = parser.parse_args()
    parsed.scratch.mkdir(parents=True, exist_ok=True)
    return parsed


def settings(**parameters: float) -> list[str]:
    return [f"--set={name}={value}" for name, value in parameters.items()]


def timed(*command: object, env: dict[str, str] | None = None) -> Cost:
    """Wall time and peak resident memory of a command, by GNU time."""
    with tempfile.NamedTemporaryFile("r") as report:
        words = ["time", "-f", "%e %M", "-o", report.name, *map(str, command)]
        done = subprocess.run(words, env=os.environ | (env or {}), capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(done.stdout + done.stderr)
        seconds, kilobytes = report.read().split()
    return Cost(float(seconds), int(kilobytes) * 1024 / 1e9)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def running(*command: object, core: int | str, env: dict[str, str] | None = None) -> Iterator[None]:
    words = ["taskset", "-c", str(core), *map(str, command)]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(words, env=os.environ | (env or {}), **quiet) as process:
        try:
            yield
        finally:
            process.terminate()


@contextmanager
def redis() -> Iterator[str]:
    port = free_port()
    with running("redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "", core=1):
        yield f"redis://127.0.0.1:{port}"


@contextmanager
def service(
    home: Path,
    code: Path = HERE.parent,
    ready: str = "/health",
    program: Sequence[str] = EASERVE,
    **env: str,
) -> Iterator[str]:
    """One easerve worker on core 0."""
    port = free_port()
    env = {
        f"EASERVE_{name.upper()}": value
        for name, value in ({"rate_limit": "off", "api_key": KEY} | env).items()
    }
    serve = *program, "serve", "--no-worker", "--home", home, "--port", port
    with running("env", "-C", code, *serve, core=0, env=env):
        yield wait_for(f"http://127.0.0.1:{port}", ready)


def wait_for(base: str, path: str) -> str:
    for _ in range(2400):
        try:
            if httpx.get(base + path).is_success:
                return base
        except httpx.TransportError:
            pass
        time.sleep(0.05)
    raise TimeoutError(base + path)


def load(url: str, bodies: Sequence[object], *headers: str, seconds: int = 5) -> Load:
    """Post the bodies in turn with wrk: 16 connections, on core 1."""
    with tempfile.NamedTemporaryFile("w") as file:
        file.writelines(json.dumps(body) + "\n" for body in bodies)
        file.flush()
        os.sync()  # so that no earlier writing goes on during the run
        options = [f"-H{header}" for header in ("Content-Type: application/json", *headers)]
        options += ["-t1", "-c16", f"-d{seconds}s", "--timeout=30s", f"-s{HERE / 'post.lua'}"]
        command = ["taskset", "-c", "1", "wrk", *options, url, "--", file.name]
        output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    failed, *figures = map(float, output.splitlines()[-1].split())
    if failed:
        raise RuntimeError(output)
    return Load(*figures)


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*names: str) -> None:
    print()
    row(*names)
    print("|" + "---|" * len(names))
