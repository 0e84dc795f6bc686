"""Is it good? One sentence for each intent, from how it did on orders that it had not seen."""

from typing import Any

from pydantic import BaseModel, Field

from easerve.recommend.intents import INTENTS, Intent
from easerve.registry.manifest import Manifest

_SOUGHT = {
    "discover": "the new items that customers took next",
    "next": "customers' next purchases",
    "again": "customers' repeat purchases, in its first three,",
    "together": "the other items of an order",
}
_RIVALS = {
    "popularity": "a bestseller list",
    "their most frequent": "a list of what each has bought most",
}
_UNMEASURED = {
    "again": "Not measured: too few customers have bought an item twice.",
    "similar": "Not measured: orders do not say which item could stand in for another.",
    "popular": "This is the bestseller list that the others are compared with.",
}


class Quality(BaseModel):
    intent: Intent
    sentence: str
    is_better: bool | None = Field(
        description="Than a simple list, beyond chance; null if unknown."
    )


def qualities(manifest: Manifest) -> list[Quality]:
    return [_quality(intent, manifest) for intent in INTENTS]


def _quality(intent: Intent, manifest: Manifest) -> Quality:
    report = manifest.intents.get(intent, {})
    if not (leads := {n: lead for n, lead in report.get("leads", {}).items() if n in _RIVALS}):
        return Quality(intent=intent, sentence=_why_not(intent, manifest), is_better=None)
    (name, lead), *others = leads.items()
    if not _is_clear(lead):
        sentence = f"No better than {_RIVALS[name]} at finding {_SOUGHT[intent].rstrip(',')}."
        return Quality(intent=intent, sentence=sentence, is_better=False)
    amount, word = _compared(report["found"], lead)
    sentence = f"Finds {amount} of {_SOUGHT[intent]} {word} {_RIVALS[name]}"
    for name, lead in others if "again" in manifest.intents else ():  # if repeats are no rarity
        amount, word = _compared(report["found"], lead)
        sentence += f", and {amount} {word} {_RIVALS[name]}"
    return Quality(intent=intent, sentence=f"{sentence}.", is_better=True)


def _is_clear(lead: dict[str, Any]) -> bool:
    return lead["mean"] > lead["margin"]


def _compared(found: float, lead: dict[str, Any]) -> tuple[str, str]:
    if not _is_clear(lead):
        return "no more", "than"
    if (theirs := found - lead["mean"]) < found / 100:
        return "over 100 times as many", "as"
    ratio = found / theirs
    if ratio < 1.95:
        return f"{ratio - 1:.0%} more", "than"
    return f"{ratio:.{int(ratio < 10)}f} times as many", "as"


def _why_not(intent: Intent, manifest: Manifest) -> str:
    if intent == "together" and intent not in manifest.scorers:
        return "The data does not say what was in one order, so this is the `discover` list."
    if intent in _UNMEASURED and (manifest.intents or intent != "again"):
        return _UNMEASURED[intent]
    if manifest.format == 1:
        return "Not measured until the next training."
    return "Not measured: it takes 100 customers who came back, and a model that is tuned."
