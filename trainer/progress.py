"""How a run tells the user what it is doing."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, ProgressColumn, Task, TextColumn, TimeElapsedColumn
from rich.progress import Progress as Bars
from rich.text import Text


class Progress:
    """Says nothing. Subclasses show it somewhere."""

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        yield

    def advance(self, done: float) -> None:
        """The share of the current stage that is done."""

    def expect(self, seconds: float, *later: float) -> None:
        """Roughly how long the current stage will take, and each that is known to follow."""

    def expect_afterwards(self, seconds: float) -> None:
        """Roughly how long the run goes on after the stages that `expect` is told of."""

    def say(self, text: str) -> None:
        """A fact that the user should know."""


class _TimeLeft(ProgressColumn):
    def render(self, task: Task) -> Text:
        if "seconds" not in task.fields:
            return Text()
        elapsed, done = task.elapsed or 0, task.completed
        whole = max(elapsed + (1 - done) * task.fields["seconds"], 1.1 * elapsed)
        left = whole - elapsed + task.fields["later"]
        amount = f"{left / 60:.0f} min" if left > 90 else f"{5 * max(1, round(left / 5))} s"
        return Text(f"about {amount} left")


class Terminal(Progress):
    """A live bar on a terminal, and one line for each stage in a log."""

    def __init__(self) -> None:
        self._console = Console(stderr=True, markup=False, highlight=False, emoji=False)
        self._afterwards = 0.0
        self._bars = Bars(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TimeElapsedColumn(),
            _TimeLeft(),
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

    def expect(self, seconds: float, *later: float) -> None:
        for task in self._bars.task_ids:
            self._bars.update(task, seconds=seconds, later=sum(later) + self._afterwards)

    def expect_afterwards(self, seconds: float) -> None:
        self._afterwards = seconds

    def say(self, text: str) -> None:
        self._console.print(text, soft_wrap=True)


SILENT = Progress()
