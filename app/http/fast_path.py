"""`POST /recommend` without FastAPI's router."""

import logging
from inspect import signature
from typing import Any, get_type_hints

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from starlette.types import Receive, Scope, Send

from app.http.problems import EXPECTED_ERRORS, as_problem

log = logging.getLogger(__name__)


class FastPath:
    """Calls the `async def endpoint(request, body)` of one POST route without the router.

    The route stays declared, and FastAPI documents it. But routing and solving dependencies cost
    more than scoring does, so here the body goes from bytes to its model in one step.
    """

    def __init__(self, app: FastAPI, route: Any) -> None:
        if (
            route.dependencies
            or app.router.dependencies
            or list(signature(route.endpoint).parameters) != ["request", "body"]
        ):
            raise TypeError(f"{route.path} has a dependency or a parameter that this would skip.")
        self._app, self._route = app, route
        self._path, self._endpoint = route.path, route.endpoint
        self._validate = get_type_hints(route.endpoint)["body"].__pydantic_validator__.validate_json

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "POST" or scope["path"] != scope["root_path"] + self._path:
            return await self._app(scope, receive, send)
        scope["route"] = self._route
        try:
            # A body nearly always comes in one piece, which spares Starlette's stream.
            request, first = Request(scope, receive), await receive()
            is_whole = first["type"] == "http.request" and not first.get("more_body")
            rest = b"" if is_whole else await request.body()
            response = await self._endpoint(request, self._parse(first.get("body", b"") + rest))
        except Exception as error:
            if not isinstance(error, EXPECTED_ERRORS):
                log.exception("A request failed")
            response = as_problem(error).response()
        return await response(scope, receive, send)

    def _parse(self, content: bytes) -> Any:
        try:
            return self._validate(content)
        except ValidationError as error:
            raise RequestValidationError(error.errors(include_input=False)) from None
