"""What was chosen and how well it does, in plain lines."""

from collections.abc import Iterator

from easerve.registry.manifest import Manifest
from easerve.registry.quality import qualities
from trainer.tune.training import Fitted


def conclusion(fitted: Fitted, manifest: Manifest) -> Iterator[str]:
    chosen = ", ".join(f"{name}={value:g}" for name, value in fitted.parameters.items() if value)
    yield f"Model: {fitted.kind}, with {chosen}"
    if tuning := fitted.tuning:
        scores = {name: report.accuracy["ndcg@10"].mean for name, report in tuning.reports.items()}
        labels = {"popularity": "popularity", "ease": "plain EASE"}
        rivals = "".join(f", {labels[n]} {scores[n]:.4f}" for n in labels if n in scores)
        yield (
            f"Chosen in {len(tuning.trials)} trials on {tuning.users:,} users, with data held out "
            f"by: {tuning.split}. NDCG@10 {scores['model']:.4f}{rivals}"
        )
    if measured := [one for one in qualities(manifest) if one.is_better is not None]:
        yield "On orders that it had not seen:"
        yield from (f"  {one.intent}: {one.sentence}" for one in measured)
