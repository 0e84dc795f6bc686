"""`POST /recommend` and `POST /events` without FastAPI's router."""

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
    """Calls the `async def endpoint(request, body)` of some POST routes without the router.

    The routes stay declared, and FastAPI documents them. But routing and solving dependencies cost
    more than scoring does, so here the body goes from bytes to its model in one step.
    """

    def __init__(self, app: FastAPI, *routes: Any) -> None:
        self._app, self._routes = app, {}
        for route in routes:
            names = list(signature(route.endpoint).parameters)
            if route.dependencies or app.router.dependencies or names != ["request", "body"]:
                raise TypeError(
                    f"{route.path} has a dependency or a parameter that this would skip."
                )
            validator = get_type_hints(route.endpoint)["body"].__pydantic_validator__
            self._routes[route.path] = route, validator.validate_json

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = (
            scope["path"].removeprefix(scope["root_path"]) if scope.get("method") == "POST" else ""
        )
        if path not in self._routes:
            return await self._app(scope, receive, send)
        scope["route"], validate = self._routes[path]
        try:
            # A body nearly always comes in one piece, which spares Starlette's stream.
            request, first = Request(scope, receive), await receive()
            is_whole = first["type"] == "http.request" and not first.get("more_body")
            content = first.get("body", b"") + (b"" if is_whole else await request.body())
            try:
                body = validate(content)
            except ValidationError as error:
                raise RequestValidationError(error.errors(include_input=False)) from None
            response = await scope["route"].endpoint(request, body)
        except Exception as error:
            if not isinstance(error, EXPECTED_ERRORS):
                log.exception("A request failed")
            response = as_problem(error).response()
        return await response(scope, receive, send)
