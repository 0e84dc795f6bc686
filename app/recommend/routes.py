"""`POST /recommend`."""

from fastapi import APIRouter, Request, Response

from app.cache.responses import cache_key
from app.problems import documented
from app.resources import resources
from easerve.model.request import Answer, RecommendRequest

router = APIRouter(tags=["recommend"])


@router.post("/recommend", response_model=Answer, responses=documented(413, 422, 503))
async def recommend(request: Request, body: RecommendRequest) -> Response:
    """The best unseen items for a history. An empty or unknown history gets popular items."""
    service = resources(request)
    model = service.live.require()
    query = model.resolve(body)
    content, hit = await service.cache.fetch(
        cache_key(model.manifest.version, *query), lambda: service.answering.body(model, query)
    )
    return Response(content, 200, {"X-Cache": "hit" if hit else "miss"}, "application/json")
