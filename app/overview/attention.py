"""What needs the owner's attention, each with its remedy. The most urgent comes first."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Literal

from pydantic import BaseModel, Field

from app.overview.traffic import TrafficDay
from easerve.clock import DAY
from easerve.errors import RequestError
from easerve.model import Model
from easerve.recommend.placements import Placement
from easerve.registry.manifest import Manifest
from easerve.registry.quality import Quality
from easerve.registry.releases import Versions
from easerve.settings import Settings
from easerve.state.jobs import Job

STALE_DAYS, NO_WORKER_SECONDS = 7, 60
FEWEST_REQUESTS, MANY_REFUSED, MANY_UNKNOWN = 5, 0.05, 0.2
_REMEDIES = {
    "no_model": "They came before there was a model. Train one, if that is not done.",
    "state_unavailable": "The state database was down. Check it, and its disk.",
    "busy": "The service was overloaded. Raise EASERVE_WORKERS.",
    "unknown_field": "Open the field with EASERVE_PUBLIC_FIELDS, or use it in a placement.",
    "unknown_placement": "A page names a placement that does not exist. Save it, or fix the page.",
    "broken_placement": "A placement uses a field that is gone. Edit it.",
    "invalid_filter": "A page sends a filter that cannot be read. Try it in the console.",
    "bad_credentials": "A server sends a wrong key, or a page a token that has expired.",
    "token_required": "A page sends a user_id without a token. Get it one from POST /tokens.",
    "rate_limited": "Behind a proxy, set EASERVE_TRUSTED_PROXIES. Else raise EASERVE_RATE_LIMIT.",
}


class Concern(BaseModel):
    problem: str
    remedy: str
    page: Literal["try", "placements", "quality", "data", "training"] | None = Field(
        None, description="Of the console, where there is more."
    )


def of_traffic(days: list[TrafficDay]) -> Iterator[Concern]:
    """`days` are yesterday and today."""
    total = Counter[str]()
    for day in days:
        total.update(day.model_dump(exclude={"day", "errors"}))
    errors = sum((Counter(day.errors) for day in days), Counter[str]())
    requests, bad = total["answered"] + errors.total(), errors.total()
    if total["failed"] or bad >= max(FEWEST_REQUESTS, MANY_REFUSED * requests):
        for code, count in errors.most_common(3):
            yield Concern(
                problem=f"{count:,} of {requests:,} requests since yesterday got the error {code}.",
                remedy=_REMEDIES.get(code, "Each answer's `detail`, and the log, give the cause."),
            )
    if total["unknown_ids"] >= max(FEWEST_REQUESTS, MANY_UNKNOWN * total["answered"]):
        yield Concern(
            problem=f"{total['unknown_ids'] / total['answered']:.0%} of the requests since "
            "yesterday named items that are not known here.",
            remedy="Have your pages send the ids of your export. `unknown_items` lists the others.",
        )


def of_training(jobs: list[Job], versions: Versions) -> Iterator[Concern]:
    def concern(problem: str, remedy: str) -> Concern:
        return Concern(problem=problem, remedy=remedy, page="training")

    newest = versions.versions[0] if versions.versions else None
    ended = next((job for job in jobs if job.finished_at and job.status != "cancelled"), None)
    if ended and ended.status == "failed" and not (newest and newest.trained_at > ended.created_at):
        yield concern(f"The last retrain failed. {ended.error}", "Put that right, and retrain.")
    elif newest and newest.rejected and newest.version != versions.current:
        yield concern(
            f"The newest model was rejected. {' '.join(newest.rejected)}",
            "Export again and retrain or, if the change was meant, promote it.",
        )
    waiting = [job.created_at.timestamp() for job in jobs if job.status == "queued"]
    is_running = any(job.status == "running" for job in jobs)
    if waiting and not is_running and min(waiting) < time.time() - NO_WORKER_SECONDS:
        yield concern("A retrain is waiting, and nothing runs it.", "Start `easerve worker`.")
    if versions.held:
        yield concern("Since a rollback, scheduled retraining is not used.", "Release the hold.")


def of_data(manifest: Manifest, settings: Settings) -> Iterator[Concern]:
    if manifest.sample:
        remedy = "Run `easerve train` on your own export."
        yield Concern(problem="This is the sample shop, whose data is generated.", remedy=remedy)
        return
    trained, newest = manifest.trained_at.timestamp(), manifest.newest_interaction
    if (days := (time.time() - trained) / DAY) > STALE_DAYS and not settings.schedule:
        yield Concern(
            problem=f"The model was trained {days:,.0f} days ago.",
            remedy="Retrain, and set EASERVE_SCHEDULE to do it every night.",
            page="training",
        )
    elif newest and (days := (time.time() - newest) / DAY) > STALE_DAYS:
        yield Concern(
            problem=f"The newest order that the model knows is {days:,.0f} days old.",
            remedy="Replace the export with a fresh one, and retrain.",
            page="training",
        )
    for finding in manifest.findings:
        if finding.remedy:
            yield Concern(problem=finding.text, remedy=finding.remedy, page="data")
    for source in manifest.reading:
        if rows := sum(one["rows"] for one in source["skipped"].values() if one["unreadable"]):
            yield Concern(
                problem=f"{rows:,} rows of {source['source']} could not be read.",
                remedy="Look at the lines that are named, and export them again.",
                page="data",
            )


def of_quality(qualities: list[Quality]) -> Iterator[Concern]:
    for quality in qualities:
        if quality.is_better is False and quality.intent != "again":  # whose rival is as personal
            yield Concern(
                problem=f"The `{quality.intent}` list: {quality.sentence}",
                remedy="Check that the right columns were read. More orders, and an items file "
                "with categories, help most.",
                page="quality",
            )


def of_placements(
    model: Model, placements: Mapping[str, Placement], shown: set[str], settings: Settings
) -> Iterator[Concern]:
    """`shown` are those with any impression of late."""

    def concern(problem: str, remedy: str) -> Concern:
        return Concern(problem=problem, remedy=remedy, page="placements")

    if not placements:
        yield concern("There is no placement, so nothing is in the reports.", "Make one.")
    for name, placement in placements.items():
        try:
            model.check(placement)
        except RequestError as error:
            yield concern(f"The placement {name} needs an edit.", str(error))
    if placements and not shown:
        remedy = "Put a placement's two lines on a page, and tell the widget of consent."
        yield concern(
            "No shelf has reported a showing this week.",
            remedy + " Set EASERVE_VISITORS=true to count guests." * (not settings.visitors),
        )
