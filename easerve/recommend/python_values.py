"""A request from a Python program, whose ids often come out of NumPy or pandas."""

from typing import Any

import numpy as np
from pydantic import ValidationError

from easerve.errors import RequestError, describe_invalid
from easerve.recommend.request import RecommendRequest

_PLAIN = frozenset((str, int, float, bool))


def request_from(options: dict[str, Any]) -> RecommendRequest:
    try:
        return RecommendRequest.model_validate(_built_in(options))
    except ValidationError as error:
        raise RequestError("invalid_request", describe_invalid(error.errors())) from None


def _built_in(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _built_in(one) for name, one in value.items()}
    if isinstance(value, np.datetime64):  # one in nanoseconds would become a number
        return value.astype("datetime64[us]").item()
    if hasattr(value, "tolist"):
        return _built_in(value.tolist())
    if isinstance(value, list | tuple | set | frozenset):
        return [one if type(one) in _PLAIN else _built_in(one) for one in value]
    return value
