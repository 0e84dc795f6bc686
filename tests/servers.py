"""Real servers on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest
import uvicorn

EASERVE = (sys.executable, "-m", "easerve")


PASSWORD = "correct-horse"


def program(name, path=None):
    path = shutil.which(name, path=path)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return path


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def eventually(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(OSError, httpx.TransportError):
            if result := condition():
                return result
        time.sleep(0.05)
    pytest.fail("The condition never held")


def listening(port):
    socket.create_connection(("127.0.0.1", port)).close()
    return True


@contextmanager
def running(*command, env=None, **options):
    words = list(map(str, command))
    with subprocess.Popen(words, env=os.environ | (env or {}), **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def serving(app):
    """The URL of an ASGI app on uvicorn, in a thread of this process."""
    port = free_port()
    server = uvicorn.Server(uvicorn.Config(app, port=port, ws="none", log_config=None))
    thread = threading.Thread(target=server.run)
    thread.start()
    try:
        eventually(lambda: server.started or not thread.is_alive())
        yield f"http://127.0.0.1:{port}"
    finally:
        server.should_exit = True
        thread.join()


class Redis:
    def __init__(self):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"

    def start(self):
        command = [program("redis-server"), "--bind", "127.0.0.1", "--port", str(self.port)]
        self.process = subprocess.Popen([*command, "--save", ""], stdout=subprocess.DEVNULL)
        eventually(lambda: listening(self.port))

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()


@contextmanager
def postgres():
    """The URL of a new server."""
    folders = [*map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"))), os.environ["PATH"]]
    programs = Path(program("initdb", os.pathsep.join(folders))).parent
    port, user = free_port(), "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        (Path(folder) / "password").write_text(PASSWORD)
        options = {"user": user, "cwd": folder, "stdout": subprocess.DEVNULL}
        setup = ["-D", "data", "-U", "shop", "-A", "scram-sha-256", "--pwfile", "password", "-N"]
        subprocess.run([programs / "initdb", *setup, "-E", "UTF8"], check=True, **options)
        listen = ("-h", "127.0.0.1", "-p", port, "-k", folder)
        with running(programs / "postgres", "-D", "data", *listen, **options) as server:
            ready = [programs / "pg_isready", "-q", "-h", "127.0.0.1", "-p", str(port)]
            eventually(lambda: subprocess.run(ready).returncode == 0)
            try:
                yield f"postgresql://shop:{PASSWORD}@127.0.0.1:{port}/postgres"
            finally:
                server.send_signal(signal.SIGINT)  # does not wait for clients
