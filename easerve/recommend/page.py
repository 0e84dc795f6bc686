"""From a ranked list to the items of an answer."""

from typing import Literal, get_args

from easerve.activity.histories import Histories
from easerve.catalogue.catalogue import Catalogue
from easerve.recommend.choices import Choices
from easerve.recommend.pipeline import Pipeline
from easerve.recommend.query import Query
from easerve.recommend.ranking import Lists
from easerve.recommend.reasons import own_reasons, reasons
from easerve.recommend.request import Reason, Recommendation

Source = Literal["model", "popular", "pinned"]
SOURCES: tuple[Source, ...] = get_args(Source)
Page = list[tuple[int, float, Source]]


def page_of(lists: Lists, query: Query, row: int = 0) -> Page:
    ranked: Page = [
        (item, score, "model" if score else "popular")
        for item, score in zip(lists.items[row].tolist(), lists.scores[row].tolist(), strict=True)
        if item >= 0
    ]
    place = -1
    for position, item in query.pins:  # a pin takes the score of its place, so scores still fall
        place = min(max(place + 1, position - 1), len(ranked))
        score = ranked[min(place, len(ranked) - 1)][1] if ranked else 0.0
        ranked.insert(place, (item, score, "pinned"))
    return ranked[query.offset : query.offset + query.limit]


def described(page: Page, query: Query, catalogue: Catalogue) -> list[Recommendation]:
    ids, hides = catalogue.ids, query.hides_scores
    items: list[Recommendation] = [
        {"item_id": ids[item], "score": None if hides else score, "source": source}
        for item, score, source in page
    ]
    if query.fields:
        rows = catalogue.fields([item for item, *_ in page], query.fields, None)
        for entry, fields in zip(items, rows, strict=True):
            entry["fields"] = fields
    return items


def explain(
    items: list[Recommendation],
    page: Page,
    query: Query,
    history: Histories,
    pipeline: Pipeline,
    choices: Choices,
    catalogue: Catalogue,
) -> None:
    stage, question, scorer = pipeline.second_stage, pipeline.question, pipeline.scorer
    scored = [(item, score) for item, score, _ in page]
    found: list[list[Reason]] = [[] for _ in page]
    if question.personal and not (question.own_items and scorer.solves):
        is_rescored, weighed = bool(stage or query.variety), pipeline.weigh(history)
        found = reasons(scorer, catalogue, weighed, scored, choices.factors, is_rescored)
    for entry, because in zip(items, found, strict=True):
        entry["because"] = [] if entry["source"] == "pinned" else because
        for reason in because if query.hides_scores else ():
            reason["contribution"] = None
    if stage and question.own_items:
        habits = stage.habits(history, len(catalogue), query.today)
        own = own_reasons(habits, stage.taking.target, [item for item, _ in scored])
        for entry, plain in zip(items, own, strict=True):
            entry["reasons"] = plain
