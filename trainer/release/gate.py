"""Reasons not to replace the live model or catalogue. docs/operations.md explains each threshold.

The data is compared, not the two models' lists, so a change of model or parameters passes. Nothing
is scored here: quality is each version's own validation result.
"""

from collections.abc import Iterator
from pathlib import PurePath

import numpy as np
from scipy import sparse

from easerve.activity.rule import histories_from
from easerve.arrays import Array
from easerve.catalogue.listing import Listing
from easerve.recommend.intents import INTENTS
from easerve.registry.manifest import Manifest
from easerve.registry.version import Version

SMALLEST_SHARE = 0.8  # of the live model's likes
SMALLEST_CATALOGUE = 0.5  # of its available items
MOST_DAYS_LOST = 2
SMALLEST_OVERLAP = 0.5  # of its likes, that are of items which the candidate has too
LEAST_POPULARITY_LIKENESS = 0.3
LEAST_NEIGHBOUR_LIKENESS = 0.2
SMALLEST_QUALITY = 0.7
FEWEST_LIKES = 50  # in the live model. With fewer, as in a shop's first days, any data passes.
FILES = "{files}"
PROBES, COMPARED_ITEMS, SAMPLED_LIKES = 100, 2000, 2_000_000


def objections(candidate: Version, live: Version) -> list[str]:
    """In a shop owner's words, each naming the files that were read."""
    reading, items = candidate.manifest.reading, items_file(candidate.manifest)
    names = [
        one["source"] for one in reading if "item_id" in one["columns"] and one["source"] != items
    ]
    files = ", ".join(names[:3]) + ", ..." * (len(names) > 3) or "the posted events"
    reasons = *_size(candidate, live), *_likeness(candidate, live), *_quality(candidate, live)
    return [reason.replace(FILES, files) for reason in reasons]


def items_file(manifest: Manifest) -> str | None:
    return PurePath(name).name if (name := manifest.recipe["reading"]["items"]) else None


def catalogue_objections(new: Listing, old: Listing, file: str) -> list[str]:
    now, before = int(new.available.sum()), int(old.available.sum())
    has_shrunk = now < SMALLEST_CATALOGUE * before
    return [f"The items for sale in {file} shrank from {before:,} to {now:,}."] * has_shrunk


def id_objections(new: Listing, old: Listing, live: Version, file: str) -> list[str]:
    """For a listing that comes without new orders, and so has to fit the live model."""
    likes = _likes(live).sum(0)
    now, before = (
        likes[
            np.append(listing.listed | listing.offered, False)[listing.rows_of(live.listing.ids)]
        ].sum()
        / max(1, likes.sum())
        for listing in (new, old)
    )
    reason = (
        f"Only {now:.0%} of past orders are of items in {file}, against {before:.0%} now. "
        "Its ids may have changed."
    )
    return [reason] * bool(now < SMALLEST_OVERLAP * before)


def _size(candidate: Version, live: Version) -> Iterator[str]:
    # The shop's own likes are what an export can lose. Browsers' come and go.
    new, old = (
        int(version.buyers.sum()) if live.buyers.any() else version.manifest.counts["interactions"]
        for version in (candidate, live)
    )
    if new < SMALLEST_SHARE * old and old >= FEWEST_LIKES:
        yield f"The data in {FILES} shrank to {new / old:.0%} of its size. It may be cut short."
    newest, before = candidate.manifest.newest_interaction, live.manifest.newest_interaction
    if newest and before and (days := (before - newest) / 86400) > MOST_DAYS_LOST:
        yield f"The data in {FILES} ends {days:,.0f} days earlier than before. It may be old."


def _likeness(candidate: Version, live: Version) -> Iterator[str]:
    new, old = _likes(candidate), _likes(live)
    places = candidate.listing.rows_of(live.listing.ids)
    old_counts = old.sum(0)
    if old_counts.sum() < FEWEST_LIKES:
        return
    new_counts = np.where(places >= 0, new.sum(0)[places], 0)
    if (overlap := old_counts[new_counts > 0].sum() / max(1, old_counts.sum())) < SMALLEST_OVERLAP:
        yield f"Only {overlap:.0%} of past orders are of items in {FILES}. Ids may have changed."
        return
    shared = np.flatnonzero((old_counts > 0) & (places >= 0))
    counts = np.sqrt(old_counts[shared]), np.sqrt(new_counts[shared])
    # Where all items are about as popular, their order is noise and says nothing.
    if counts[0].std() > 1 and _correlations(*counts) < LEAST_POPULARITY_LIKENESS:
        yield f"The bestsellers in {FILES} are quite other items than before. Ids may be mixed up."
    top = shared[np.argsort(-old_counts[shared], kind="stable")[:COMPARED_ITEMS]]
    surprises = _surprises(old[:, top]), _surprises(new[:, places[top]])
    if surprises[0].any() and _correlations(*surprises).mean() < LEAST_NEIGHBOUR_LIKENESS:
        yield (
            f"What is bought together in {FILES} is nothing like before. "
            "One column may have been sorted without the others."
        )


def _quality(candidate: Version, live: Version) -> Iterator[str]:
    is_new = live.listing.rows_of(candidate.listing.ids) < 0
    popularity = candidate.popularity
    if popularity[is_new].sum() > popularity.sum() / 4:  # the two were judged on different things
        return
    results, live_results = _results(candidate.manifest), _results(live.manifest)
    for key in sorted(results.keys() & live_results.keys()):
        (now, rules_now), (before, rules_before) = results[key], live_results[key]
        # A period that is harder to predict is harder for some simple rule too.
        shared = rules_now.keys() & rules_before.keys()
        ease = min([1, *((rules_now[n] + 1e-9) / (rules_before[n] + 1e-9) for n in shared)])
        if now["mean"] + now["margin"] < SMALLEST_QUALITY * ease * (
            before["mean"] - before["margin"]
        ):
            yield (
                f"On orders held back from {FILES}, {key[0]} does only "
                f"{now['mean'] / before['mean']:.0%} as well as the live one."
            )


def _results(
    manifest: Manifest,
) -> dict[tuple[str, str], tuple[dict[str, float], dict[str, float]]]:
    """By what was judged and by the split: its figure, and those of the simple rules."""
    results = {}
    if tuning := manifest.tuning:
        model, popular = (
            tuning["reports"][n]["accuracy"]["ndcg@10"] for n in ("model", "popularity")
        )
        results["the new model", tuning["split"]] = model, {"popularity": popular["mean"]}
    for intent, report in manifest.intents.items():
        report = report.get("recheck") or report
        rules = {name: rule["mean"] for name, rule in report["baselines"].items()}
        figure = report["without_trees"] or report["model"]  # which every retrain measures
        if INTENTS[intent].personal:  # bestsellers are only as good as the period allows
            results[f"the `{intent}` list", report["split"]] = figure, rules
    return results


def _likes(version: Version) -> sparse.csr_array:
    """Users are sorted by keyed hash, so the first of them are much the same in both models."""
    log = version.log
    users = min(len(log), int(np.searchsorted(log.offsets, SAMPLED_LIKES)))
    first = histories_from(log.span(slice(0, users)))
    parts = (
        (first.shop_likes() if version.buyers.any() else first.weights > 0).astype(np.float32),
        first.items.copy(),
        first.offsets,
    )
    return sparse.csr_array(parts, shape=(users, len(version.listing)))


def _surprises(likes: sparse.csr_array) -> Array:
    """For the first items: how much more often they meet each item than popularity explains."""
    met = (likes[:, :PROBES].T @ likes).toarray()
    np.fill_diagonal(met, 0)
    expected = np.outer(met.sum(1), likes.sum(0) / max(1, likes.sum()))
    np.fill_diagonal(expected, 0)
    return (met - expected) / np.sqrt(expected + 1)


def _correlations(a: Array, b: Array) -> Array:
    a, b = a - a.mean(-1, keepdims=True), b - b.mean(-1, keepdims=True)
    return (a * b).sum(-1) / np.sqrt((a * a).sum(-1) * (b * b).sum(-1) + 1e-30)
