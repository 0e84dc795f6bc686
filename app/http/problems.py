"""Every error as an RFC 9457 problem document."""

import logging
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from easerve.errors import (
    ConflictError,
    ModelError,
    RequestError,
    StateError,
    StoreError,
    describe_invalid,
)

MEDIA_TYPE = "application/problem+json"
log = logging.getLogger(__name__)


class ProblemDocument(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    code: str = Field(description="Stable, for programs.")
    detail: str = Field(description="What to change.")


class Problem(Exception):
    def __init__(
        self, status: int, code: str, detail: str, headers: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(detail)
        title = HTTPStatus(status).phrase
        self.document = ProblemDocument(title=title, status=status, code=code, detail=detail)
        self.headers = headers

    def response(self) -> Response:
        return Response(
            self.document.model_dump_json(), self.document.status, self.headers, MEDIA_TYPE
        )


def busy() -> Problem:
    return Problem(503, "busy", "Too many requests are waiting. Try again.", {"Retry-After": "1"})


EXPECTED_ERRORS = (
    Problem,
    ModelError,
    StoreError,
    RequestError,
    RequestValidationError,
    HTTPException,
    ClientDisconnect,
    StateError,
)


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """A route's `responses`, for the OpenAPI document."""
    content = {MEDIA_TYPE: {"schema": ProblemDocument.model_json_schema()}}
    return {s: {"description": HTTPStatus(s).phrase, "content": content} for s in statuses}


def answer_errors_as_problems(app: FastAPI) -> None:
    for kind in (*EXPECTED_ERRORS, Exception):
        app.add_exception_handler(kind, _respond)


async def _respond(request: Request, error: Exception) -> Response:
    return as_problem(error).response()


def as_problem(error: Exception) -> Problem:
    match error:
        case Problem():
            return error
        case RequestError():
            return Problem(
                409 if isinstance(error, ConflictError) else 422, error.code, _printable(str(error))
            )
        case RequestValidationError():
            return Problem(422, "invalid_request", _printable(describe_invalid(error.errors())))
        case HTTPException(status_code=413):
            return Problem(413, "body_too_large", "The body is over 1 MiB. Send less at once.")
        case HTTPException():
            code = HTTPStatus(error.status_code).name.lower()
            detail = f"{error.detail}. /openapi.json lists the routes."
            return Problem(error.status_code, code, detail, error.headers)
        case ClientDisconnect():
            return Problem(400, "bad_request", "The connection closed before the body ended.")
        case ModelError():
            return Problem(409, "unusable_version", str(error))
        case StoreError():
            log.error("%s", error)
            return Problem(503, "store_unavailable", "The model store is down. Try again.")
        case StateError():
            log.error("%s", error)
            return Problem(503, "state_unavailable", "The state database is down. Try again.")
    return Problem(500, "internal_error", "Something failed here. The service's log has the cause.")


def _printable(detail: str) -> str:
    """A message can quote the caller, who can send any length, and half of a surrogate pair."""
    return detail[:2000].encode(errors="replace").decode()
