"""What every response gets on its way out."""

from starlette.types import ASGIApp, Message, Receive, Scope, Send


class Envelope:
    """No cache may keep a response that does not ask for it."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def stamped(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = message["headers"]
                if b"cache-control" not in dict(headers):
                    message["headers"] = [*headers, (b"cache-control", b"no-store")]
            await send(message)

        await self._app(scope, receive, stamped)
