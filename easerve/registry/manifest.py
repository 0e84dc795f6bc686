"""What a model version says about itself."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel

from easerve.recommend.intents import Intent

FORMAT = 2


class Finding(BaseModel, frozen=True):
    """Something that training noticed in the data. One with a remedy needs attention."""

    text: str
    remedy: str = ""


class Manifest(BaseModel, frozen=True):
    format: int = FORMAT
    version: str
    kind: str
    solver: str
    trained_at: datetime
    sample: bool
    parameters: dict[str, float]
    metrics: dict[str, float] = {}
    tuning: dict[str, Any] | None = None  # the validation split, each trial, and the reports
    together: dict[str, Any] | None = None  # the same for the weights that orders gave
    intents: dict[Intent, dict[str, Any]] = {}  # each one's accuracy on validation
    second_stage: dict[Intent, Intent] = {}  # whose trees each intent uses, if any
    taking: dict[str, Any] = {}
    counts: dict[str, int]
    reading: list[dict[str, Any]] = []  # for each source: rows read, kept, and skipped by reason
    findings: list[Finding] = []
    newest_interaction: float | None = None  # in epoch seconds
    # Shares of the events, since the parameters were searched and since the weights were judged.
    change_since_search: float = 0
    change_since_check: float = 0
    rejected: list[str] = []  # the gate's reasons
    last_event: int = 0  # the number of the last event included
    event_weights: dict[str, float | str] = {}
    items_as_of: float = 0  # when the items were read, in epoch seconds
    recipe: dict[str, Any]  # with the names of its files, but not their folders
    weights: str = ""  # the layout of the main scorer
    scorers: dict[str, str] = {}  # the layout of each, by name
    checksums: dict[str, str] = {}  # XXH3-64 of every other file
