"""How a run tells the user what it is doing."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, TextColumn, TimeElapsedColumn
from rich.progress import Progress as Bars


class Progress:
    """Says nothing. Subclasses show it somewhere."""

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        yield

    def advance(self, done: float) -> None:
        """The share of the current stage that is done."""

    def say(self, text: str) -> None:
        """A fact that the user should know."""


class Terminal(Progress):
    """A live bar on a terminal, and one line for each stage in a log."""

    def __init__(self) -> None:
        self._console = Console(stderr=True, markup=False, highlight=False, emoji=False)
        self._bars = Bars(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TimeElapsedColumn(),
            console=self._console,
            transient=True,
            disable=not self._console.is_terminal,
        )

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        start = time.perf_counter()
        task = self._bars.add_task(name, total=None)
        try:
            with self._bars:
                yield
        finally:
            self._bars.remove_task(task)
        self.say(f"{name}: {time.perf_counter() - start:.1f} s")

    def advance(self, done: float) -> None:
        for task in self._bars.task_ids:
            self._bars.update(task, total=1, completed=done)

    def say(self, text: str) -> None:
        self._console.print(text, soft_wrap=True)


SILENT = Progress()
