"""Parts of request and response bodies that several routes share."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel

from easerve.recommend.request import Id


def storable(value: str | int) -> str:
    text = str(value)
    if not text or "\0" in text:
        raise ValueError("must not be empty or hold a NUL character")
    return text


StoredId = Annotated[Id, AfterValidator(storable)]


class Accepted(BaseModel):
    accepted: int
