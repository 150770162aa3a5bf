"""The page at /, its samples, and /docs. All of it comes from installed packages."""

from importlib.resources import files
from pathlib import Path

from fastapi import APIRouter, Request
from fastapi.responses import FileResponse

# Not from `mimetypes`, which asks the system: browsers refuse a module of the wrong type.
_TYPES = {
    ".css": "text/css",
    ".csv": "text/csv",
    ".html": "text/html",
    ".js": "text/javascript",
    ".mp4": "video/mp4",
    ".svg": "image/svg+xml",
}
_HEADERS = {
    # Videos, stills and captions come from blobs, and Swagger UI's icons are data URLs.
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "connect-src 'self'; img-src 'self' data: blob:; media-src blob:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",  # Or an upgrade could leave old modules beside new ones.
}


def _served(prefix: str, package: str, *patterns: str) -> dict[str, Path]:
    folder = Path(str(files(package)))
    return {f"{prefix}/{file.name}": file for each in patterns for file in folder.glob(each)}


_FILES = {
    "/": Path(__file__).with_name("index.html"),
    "/docs": Path(__file__).with_name("docs.html"),
    **_served("/page", __name__, "*.js", "*.css", "*.svg"),
    **_served("/page", "fastapi_offline", "static/swagger-ui*.js", "static/swagger-ui.css"),
    **_served("/samples", "signgloss", "samples/*.mp4", "samples/*.csv"),
}
PATHS = frozenset(_FILES)
"""Every path is spelt out, so no request can name another file, or slip past the key."""


def pages() -> APIRouter:
    async def send(request: Request) -> FileResponse:
        file = _FILES[request.scope["route"].path]
        return FileResponse(file, headers=_HEADERS, media_type=_TYPES[file.suffix])

    router = APIRouter(include_in_schema=False)
    for path in _FILES:
        router.add_api_route(path, send, methods=["GET", "HEAD"])
    return router
