"""A request as the parameters of a URL."""

from typing import Annotated, Any

from fastapi.exceptions import RequestValidationError
from pydantic import Field, ValidationError

from easerve.recommend.request import ListOptions, RecommendRequest


class SimilarParameters(ListOptions):
    exclude_items: list[str] = Field([])
    candidates: list[str] | None = None
    boosts: list[Annotated[str, Field(pattern=r"^[0-9.]+:")]] = Field(
        [], description="FACTOR:FILTER, such as 1.5:brand = 'Alder'"
    )
    max_per: list[Annotated[str, Field(pattern=r":[0-9]+$")]] = Field(
        [], description="FIELD:COUNT, such as brand:2"
    )

    def request(self, **more: Any) -> RecommendRequest:
        fields = dict(self) | more
        fields["boosts"] = [
            dict(zip(("factor", "filter"), b.split(":", 1), strict=True)) for b in self.boosts
        ]
        fields["max_per"] = dict(cap.rsplit(":", 1) for cap in self.max_per)
        try:
            return RecommendRequest(**fields)
        except ValidationError as error:
            raise RequestValidationError(error.errors(include_input=False)) from None


class RecommendParameters(SimilarParameters):
    history: list[str] = Field([], description="Oldest first.")
    user_id: str | None = Field(None, description="Needs the key or that user's token.")
    ordered: bool = True
