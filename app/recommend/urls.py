"""A request as the parameters of a URL."""

from collections.abc import Container
from typing import Annotated, Any

from fastapi.exceptions import RequestValidationError
from pydantic import Field, ValidationError

from easerve.recommend.intents import Intent
from easerve.recommend.request import ListOptions, RecommendRequest


class UrlOptions(ListOptions):
    exclude_items: list[str] = Field([])
    candidates: list[str] | None = None
    boosts: list[Annotated[str, Field(pattern=r"^[0-9.]+:")]] = Field(
        [], description="FACTOR:FILTER, such as 1.5:brand = 'Alder'"
    )
    max_per: list[Annotated[str, Field(pattern=r":[0-9]+$")]] = Field(
        [], description="FIELD:COUNT, such as brand:2"
    )

    def request(self, named: Container[str], **more: Any) -> RecommendRequest:
        """Only the parameters `named` in the URL count as given. A placement may set the others."""
        fields = {name: value for name, value in self if name in named} | more
        fields["boosts"] = [
            dict(zip(("factor", "filter"), b.split(":", 1), strict=True)) for b in self.boosts
        ]
        fields["max_per"] = dict(cap.rsplit(":", 1) for cap in self.max_per)
        try:
            request = RecommendRequest(**fields | {"intent": self.intent})
        except ValidationError as error:
            raise RequestValidationError(error.errors(include_input=False)) from None
        if "intent" not in named:
            request.model_fields_set.discard("intent")
        return request


class SimilarParameters(UrlOptions):
    intent: Intent = "similar"


class RecommendParameters(UrlOptions):
    history: list[str] = Field([], description="Oldest first.")
    user_id: str | None = Field(None, description="Needs the key or that user's token.")
    ordered: bool = True
