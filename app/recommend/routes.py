"""The ways to ask for recommendations."""

import asyncio
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field, ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from app.access.routes import OPTIONAL_CREDENTIALS, caller_of, keyed_router
from app.http.problems import EXPECTED_ERRORS, ProblemDocument, as_problem, documented
from app.recommend.urls import RecommendParameters, SimilarParameters
from app.resources import resources
from easerve.recommend.request import Answer, RecommendRequest, Strict

JSON = "application/json"
_SHARED = {"Cache-Control": "public, max-age=60", "Vary": "Authorization, X-API-Key, Origin"}
_ROUTE: dict[str, Any] = {"response_model": Answer, "openapi_extra": OPTIONAL_CREDENTIALS}
router = APIRouter(tags=["recommend"], responses=documented(403, 503))
batch_router = keyed_router("recommend")


@router.post("/recommend", **_ROUTE)
async def recommend(request: Request, body: RecommendRequest) -> Response:
    """The best unseen items for a history. An empty or unknown history gets popular items."""
    service, caller = resources(request), caller_of(request)
    content, hit = await service.answering.body(service.serving.require(), body, caller)
    headers = {"X-Cache": "hit" if hit else "miss"}
    if request.scope["method"] == "GET" and caller.is_anonymous:
        headers |= _SHARED
        if "*" in service.settings.cors_origins:  # even unasked, since many CDNs ignore Vary
            headers["Access-Control-Allow-Origin"] = "*"
    return Response(content, 200, headers, JSON)


@router.get("/recommend", **_ROUTE)
async def recommend_by_url(
    request: Request, given: Annotated[RecommendParameters, Query()]
) -> Response:
    """The same, in a form that a CDN can cache."""
    return await recommend(request, given.request(request.query_params))


@router.get("/items/{item_id:path}/similar", **_ROUTE)
async def similar_items(
    request: Request, item_id: str, given: Annotated[SimilarParameters, Query()]
) -> Response:
    """What could stand in for this item or, with `intent`, another list for it."""
    return await recommend(request, given.request(request.query_params, history=[item_id]))


def _or_its_error(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    try:
        return validate(value)
    except ValidationError as error:
        return RequestValidationError(error.errors(include_input=False))


class Batch(Strict):
    requests: list[Annotated[RecommendRequest, WrapValidator(_or_its_error)]] = Field(
        max_length=100
    )


class Failure(BaseModel):
    error: ProblemDocument


class BatchResults(BaseModel):
    results: list[Answer | Failure]


@batch_router.post("/recommend/batch", response_model=BatchResults)
async def recommend_batch(request: Request, body: Batch) -> Response:
    """Many requests, answered in order by one model version. One that fails gets its own error."""
    service, caller = resources(request), caller_of(request)
    model = service.serving.require()

    async def result(one: RecommendRequest | Exception) -> bytes:
        try:
            if isinstance(one, Exception):
                raise one
            return (await service.answering.body(model, one, caller))[0]
        except EXPECTED_ERRORS as error:
            return Failure(error=as_problem(error).document).model_dump_json().encode()

    results: list[bytes] = []
    for start in range(0, len(body.requests), 10):  # other requests get a turn in between
        results += await asyncio.gather(*map(result, body.requests[start : start + 10]))
    return Response(b'{"results":[%b]}' % b",".join(results), media_type=JSON)
