"""A comparison as tables on the terminal."""

from collections.abc import Mapping

from rich import box
from rich.console import Console
from rich.table import Table

from trainer.compare.comparison import Comparison, Result
from trainer.evaluate.report import Figure


def show(comparison: Comparison) -> None:
    console = Console(markup=False, highlight=False)
    if not console.is_terminal:
        console.width = 200
    columns = {model: _cells(result) for model, result in comparison.models.items()}
    table = Table("", *columns, box=box.SIMPLE_HEAD)
    for sections in zip(*(column.values() for column in columns.values()), strict=True):
        for label in sections[0]:
            table.add_row(label, *(section[label] for section in sections))
        table.add_section()
    console.print(
        f"{comparison.users:,} users, split: {comparison.split}, intent: {comparison.intent}. "
        "± is the 95% interval."
    )
    console.print(table)


def _cells(result: Result) -> dict[str, dict[str, str]]:
    metric = next(iter(result.accuracy))
    parts = {"repeats": result.repeats, "new items": result.new_items}
    parts["items without users"] = result.cold_items
    return {
        "accuracy": _figures("{}", result.accuracy),
        "parts": _figures(metric + ", {}", {name: f for name, f in parts.items() if f}),
        "spread": {
            f"coverage@{result.list_length}": f"{result.coverage:.1%}",
            "entropy": f"{result.entropy:.2f} bits",
            "long-tail share": f"{result.long_tail_share:.1%}",
        },
        "lengths": _figures(metric + ", history of {}", result.by_history_length),
        "tastes": _figures(metric + ", {} taste", result.by_taste),
    }


def _figures(label: str, figures: Mapping[str, Figure]) -> dict[str, str]:
    return {label.format(name): f"{f.mean:.4f} ±{f.margin:.4f}" for name, f in figures.items()}
