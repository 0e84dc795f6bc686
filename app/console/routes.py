"""Static pages. Their links are relative, so they work under a proxy's path prefix."""

from pathlib import Path

from fastapi import APIRouter, FastAPI
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

STATIC = Path(__file__).with_name("static")
_POLICY = (
    "default-src 'none'; script-src 'self'; connect-src 'self'; img-src 'self' data: https:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; style-src 'self'"
)
router = APIRouter(include_in_schema=False)


@router.get("/")
def console() -> FileResponse:
    return _page("index.html", _POLICY)


@router.get("/docs")
def docs() -> FileResponse:
    return _page("docs.html", _POLICY + " 'unsafe-inline'")  # Swagger UI styles its elements inline


def add_console(app: FastAPI) -> None:
    app.include_router(router)
    app.mount("/static", StaticFiles(directory=STATIC))
    app.mount("/swagger", StaticFiles(packages=[("fastapi_offline", "static")]))


def _page(name: str, policy: str) -> FileResponse:
    headers = {"Content-Security-Policy": policy, "Referrer-Policy": "no-referrer"}
    return FileResponse(STATIC / name, headers=headers)
