"""`/health` and `/health/live`."""

from datetime import datetime
from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from app.access.routes import OPTIONAL_CREDENTIALS, caller_of
from app.resources import resources

router = APIRouter(tags=["health"])


class ModelSummary(BaseModel):
    version: str
    kind: str
    trained_at: datetime
    sample: bool = Field(description="Trained on the generated sample shop.")
    items: int
    users: int | None = Field(None, description="Only for the key's holder.")
    parameters: dict[str, float]
    metrics: dict[str, float]
    second_stage: list[str] = Field(description="The intents whose lists trees order.")


class CacheSummary(BaseModel):
    backend: Literal["redis", "memory"]
    status: Literal["ok", "unavailable"]


class Health(BaseModel):
    status: Literal["ok", "no_model"]
    model: ModelSummary | None
    cache: CacheSummary


@router.get(
    "/health",
    responses={503: {"model": Health}},
    response_model_exclude_unset=True,
    openapi_extra=OPTIONAL_CREDENTIALS,
)
async def health(request: Request, response: Response) -> Health:
    """The live model's metadata. 503 until one is loaded; Redis never makes it fail."""
    service = resources(request)
    shared, model = service.cache.shared, service.serving.model
    cache = CacheSummary(
        backend="redis" if shared else "memory",
        status="unavailable" if shared and not shared.is_healthy else "ok",
    )
    if model is None:
        response.status_code = 503
        return Health(status="no_model", model=None, cache=cache)
    facts: dict[str, Any] = dict(model.manifest) | model.manifest.counts
    if not caller_of(request).has_key:  # a parameter such as `tags:supplier` names a column
        facts["parameters"] = {n: v for n, v in facts["parameters"].items() if ":" not in n}
        del facts["users"]
    facts["second_stage"] = list(facts["second_stage"])
    summary = ModelSummary.model_validate(facts)
    return Health(status="ok", model=summary, cache=cache)


@router.get("/health/live")
async def live() -> dict[str, str]:
    """200 while the process runs."""
    return {"status": "ok"}
