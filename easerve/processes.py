"""Other easerve commands as child processes, which end when their parent does."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_CHILD_MARK = "_EASERVE_CHILD"


@contextmanager
def child(home: Path, *arguments: str) -> Iterator["subprocess.Popen[bytes]"]:
    """Run `easerve ARGUMENTS` on the same home until the block ends."""
    with subprocess.Popen(
        [sys.executable, "-m", "easerve", *arguments],
        env=os.environ | {"EASERVE_HOME": str(home), _CHILD_MARK: "1"},
        stdin=subprocess.PIPE,
    ) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def kept_running(home: Path, *arguments: str) -> Iterator[None]:
    """As `child`, and started again whenever it dies."""
    stopping = threading.Event()

    def supervise() -> None:
        while not stopping.is_set():
            with child(home, *arguments) as process:
                while not stopping.wait(2) and process.poll() is None:
                    pass

    thread = threading.Thread(target=supervise, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()


def end_with_parent() -> None:
    """In a child, stop when the parent's end of the pipe closes, as it does even on SIGKILL."""

    def watch() -> None:
        os.read(sys.stdin.fileno(), 1)
        os.kill(os.getpid(), signal.SIGTERM)

    if os.environ.pop(_CHILD_MARK, None):
        threading.Thread(target=watch, daemon=True).start()
