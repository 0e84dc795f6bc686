"""`GET /widget.js`."""

import gzip
from functools import cache
from pathlib import Path

from fastapi import APIRouter, Request, Response

router = APIRouter(include_in_schema=False)
_HEADERS = {"Cache-Control": "public, max-age=3600", "Vary": "Accept-Encoding"}


@cache
def _script(is_packed: bool) -> bytes:
    text = Path(__file__).with_name("widget.js").read_bytes()
    return gzip.compress(text, mtime=0) if is_packed else text


@router.get("/widget.js")
async def widget(request: Request) -> Response:
    is_packed = "gzip" in request.headers.get("accept-encoding", "")
    headers = _HEADERS | ({"Content-Encoding": "gzip"} if is_packed else {})
    return Response(_script(is_packed), 200, headers, "text/javascript")
