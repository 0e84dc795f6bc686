"""What was chosen and how well it does, in plain lines."""

from collections.abc import Iterator, Mapping

from trainer.evaluate.report import Figure
from trainer.tune.training import Fitted

_RIVALS = {"popularity": "popularity", "ease": "plain EASE"}


def conclusion(fitted: Fitted, together: Fitted | None) -> Iterator[str]:
    chosen = ", ".join(f"{name}={value:g}" for name, value in fitted.parameters.items() if value)
    yield f"Model: {fitted.kind}, with {chosen}"
    if tuning := fitted.tuning:
        scores = {name: report.accuracy["ndcg@10"] for name, report in tuning.reports.items()}
        rivals, report = (
            {label: scores.get(n) for n, label in _RIVALS.items()},
            tuning.reports["model"],
        )
        yield (
            f"Chosen in {len(tuning.trials)} trials on {tuning.users:,} users, "
            f"with data held out by: {tuning.split}"
        )
        yield f"NDCG@10 there is {_compared(scores['model'], rivals)}"
        yield f"Their lists of {report.list_length} cover {report.coverage:.0%} of the catalogue"
    for intent, result in (fitted.intents | (together.intents if together else {})).items():
        rivals = {"no second stage": result.without_trees} | result.baselines
        yield f"{intent}, on held-out orders: NDCG@10 {_compared(result.model, rivals)}"


def _compared(ours: Figure, rivals: Mapping[str, Figure | None]) -> str:
    ratios = {
        name: ours.mean / rival.mean for name, rival in rivals.items() if rival and rival.mean
    }
    return f"{ours.mean:.4f}" + "".join(
        f", {ratio:,.0f} times {name}" if ratio >= 3 else f", {ratio - 1:+.0%} over {name}"
        for name, ratio in ratios.items()
    )
