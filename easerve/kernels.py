"""Loops compiled with numba.

Kernels are serial and release the GIL. numba's own `parallel=True` can abort the process when
two threads call it, so work is spread with `easerve.threads` instead.
"""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import ParamSpec, TypeVar

import numba
import xxhash

P = ParamSpec("P")
R = TypeVar("R")


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile on first use, and keep the result on disk if any cache folder is writable."""
    compiled = numba.njit(
        nogil=True, error_model="numpy", fastmath={"contract", "reassoc"}, no_cfunc_wrapper=True
    )(function)
    # numba stamps a kernel with its own file alone, and would keep the old body of one that it
    # calls in another file. So the cache's folder is named for those files too.
    path, configured = Path(function.__code__.co_filename), numba.config.CACHE_DIR
    own = path.with_name("__pycache__")
    usual = own if os.access(path.parent, os.W_OK) else os.path.expanduser("~/.cache/easerve")  # noqa: PTH111
    numba.config.CACHE_DIR = str(Path(configured or usual) / _stamp(path))
    with suppress(RuntimeError):
        compiled.enable_caching()
    numba.config.CACHE_DIR = configured
    return compiled


@cache
def _stamp(path: Path) -> str:
    """A hash of a file, and of those that it imports from which speak of kernels."""
    text = path.read_text(encoding="utf-8") if path.is_file() else ""
    if "kernel" not in text:
        return ""
    root = Path(__file__).parents[1]
    modules = re.findall(r"(?m)^from ((?:easerve|trainer)\.[\w.]+) import", text)
    imported = (_stamp(root / f"{module.replace('.', '/')}.py") for module in modules)
    return xxhash.xxh3_64_hexdigest("".join([text, *imported]).encode())
