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
from contextlib import ExitStack, contextmanager, suppress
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
def serving(app, **options):
    """The URL of an ASGI app on uvicorn, in a thread of this process."""
    port = free_port()
    server = uvicorn.Server(uvicorn.Config(app, port=port, ws="none", log_config=None, **options))
    thread = threading.Thread(target=server.run)
    thread.start()
    try:
        eventually(lambda: server.started or not thread.is_alive())
        yield f"http://127.0.0.1:{port}"
    finally:
        server.should_exit = True
        thread.join()


class Server:
    """A program that listens on `port`, and can be frozen, killed and started again."""

    def __init__(self):
        self.port, self.options, self.process = free_port(), {}, None

    def prepare(self):
        """Fill `folder` before the first start."""

    def start(self):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        words = list(map(str, self.command()))
        self.process = subprocess.Popen(words, cwd=self.folder, **quiet | self.options)
        eventually(self.is_ready)

    def is_ready(self):
        return listening(self.port)

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        self.kill()

    def __enter__(self):
        with ExitStack() as stack:  # a skip, or a failed start, leaves nothing behind
            self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            self.prepare()
            stack.callback(lambda: self.process and self.stop())
            self.start()
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._cleanup.close()


class Redis(Server):
    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}"

    def command(self):
        return program("redis-server"), "--bind", "127.0.0.1", "--port", self.port, "--save", ""


class Postgres(Server):
    def __init__(self):
        super().__init__()
        folders = [*map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"))), os.environ["PATH"]]
        self._programs = Path(program("initdb", os.pathsep.join(folders))).parent
        self.url = f"postgresql://shop:{PASSWORD}@127.0.0.1:{self.port}/postgres"

    def prepare(self):
        if os.geteuid() == 0:  # it refuses to run as root
            shutil.chown(self.folder, "postgres")
            self.options = {"user": "postgres"}
        (self.folder / "password").write_text(PASSWORD)
        setup = ["-D", "data", "-U", "shop", "-A", "scram-sha-256", "--pwfile", "password", "-N"]
        command = [self._programs / "initdb", *setup, "-E", "UTF8"]
        subprocess.run(command, check=True, cwd=self.folder, capture_output=True, **self.options)

    def command(self):
        return (
            self._programs / "postgres",
            "-D",
            "data",
            "-h",
            "127.0.0.1",
            "-p",
            self.port,
            "-k",
            "",
        )

    def is_ready(self):
        command = [self._programs / "pg_isready", "-q", "-h", "127.0.0.1", "-p", str(self.port)]
        return subprocess.run(command).returncode == 0

    def kill(self):
        self.process.send_signal(signal.SIGQUIT)  # as abrupt, and takes its children along
        self.process.wait()


class Seaweed(Server):
    """S3-compatible storage with one bucket."""

    def __init__(self):
        super().__init__()
        self.endpoint = f"http://127.0.0.1:{self.port}"
        names = ("master.port", "volume.port", "filer.port")
        self._ports = {name + more: free_port() for name in names for more in ("", ".grpc")}
        self._ports |= {"s3.port": self.port, "s3.port.grpc": free_port(), "s3.port.iceberg": 0}
        self.env = {
            "AWS_ENDPOINT": self.endpoint,
            "AWS_ALLOW_HTTP": "true",
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": PASSWORD,
            "EASERVE_STORE_URL": "s3://models/shop",
        }
        self.options = {"env": os.environ | self.env}

    def command(self):
        ports = (f"-{name}={port}" for name, port in self._ports.items())
        small = "-master.volumeSizeLimitMB=64", "-volume.max=50", "-volume.minFreeSpace=0"
        local = "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"
        return program("weed"), "server", "-s3", "-dir=.", *local, *small, *ports

    def is_ready(self):
        filer = f"http://127.0.0.1:{self._ports['filer.port']}"
        stored = httpx.put(f"{filer}/buckets/models/ready", content=b"x" * 2000)
        return stored.is_success and listening(self.port)


class PgBouncer(Server):
    """In transaction mode, in front of a PostgreSQL server."""

    def __init__(self, postgres):
        super().__init__()
        self._upstream, self.options = postgres.port, postgres.options
        self.url = postgres.url.replace(str(postgres.port), str(self.port))

    def prepare(self):
        self.folder.chmod(0o755)
        (self.folder / "users").write_text(f'"shop" "{PASSWORD}"')
        (self.folder / "bouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={self._upstream}\n[pgbouncer]\n"
            f"listen_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = scram-sha-256\nauth_file = users\npool_mode = transaction\n"
        )

    def command(self):
        return program("pgbouncer", os.environ["PATH"] + ":/usr/sbin"), "bouncer.ini"


class Nginx(Server):
    """The shipped configuration, taking turns between the services on these ports."""

    def __init__(self, *ports):
        super().__init__()
        self._ports, self.url = ports, f"http://127.0.0.1:{self.port}/recs"

    def prepare(self):
        shipped = (Path(__file__).parents[1] / "deploy/nginx.conf").read_text()
        servers = "".join(f"server 127.0.0.1:{port};" for port in self._ports)
        folders = "".join(
            f"{name}_temp_path {self.folder};"
            for name in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        )
        (self.folder / "nginx.conf").write_text(
            f"daemon off; master_process off; pid pid; events {{}}"
            f"http {{ access_log off; {folders}"
            f"upstream replicas {{ {servers} }} server {{ listen 127.0.0.1:{self.port};\n"
            f"{shipped.replace('127.0.0.1:8000', 'replicas')} }} }}"
        )

    def command(self):
        nginx = program("nginx", os.environ["PATH"] + ":/usr/sbin")
        return nginx, "-p", self.folder, "-c", "nginx.conf", "-e", "stderr"
