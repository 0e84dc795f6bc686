"""A limit on the body's size, refused as a problem document like every other error."""

from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

MOST_BODY_BYTES = 2**20


class BodyLimit:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        length = dict(scope.get("headers", ())).get(b"content-length")
        if length and int(length) <= MOST_BODY_BYTES:  # the server reads no more than that
            return await self._app(scope, receive, send)
        # Starlette's limit raises when the body is read. It is kept away from `send`, where it
        # would put plain text in place of the problem document.
        limited = RequestBodyLimitMiddleware(
            lambda scope, receive, _: self._app(scope, receive, send), MOST_BODY_BYTES
        )
        return await limited(scope, receive, send)
