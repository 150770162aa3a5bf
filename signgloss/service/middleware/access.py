"""Who may use the service: the key, and which sites' pages may call it."""

import hashlib
import hmac

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Receive, Scope, Send

from signgloss.service.settings import Settings


class Access:
    def __init__(self, settings: Settings) -> None:
        self._origins = settings.cors_origins
        self._key = settings.api_key and _digest(settings.api_key.get_secret_value())

    def check_key(self, given: str) -> None:
        if self._key and not hmac.compare_digest(self._key, _digest(given)):
            cause = "the API key is wrong" if given else "this service needs an API key"
            raise HTTPException(
                401,
                f"{cause}; send `Authorization: Bearer KEY`, or set SIGNGLOSS_API_KEY",
                {"WWW-Authenticate": "Bearer"},
            )

    def check_origin(self, headers: Headers) -> None:
        """Browsers send a form to any site without asking, so leaving out CORS is not enough."""
        origin = headers.get("origin")
        if origin and not (_is_own(origin, headers) or {origin, "*"} & {*self._origins}):
            raise HTTPException(
                403,
                "this page's origin is not in SIGNGLOSS_CORS_ORIGINS; for the service's own page, "
                "a proxy must pass on the host and port (nginx: proxy_set_header Host $http_host)",
            )


class Guard:
    """Middleware, so that a refusal comes before any of the upload is read."""

    def __init__(self, app: ASGIApp, access: Access, public: frozenset[str]) -> None:
        self._app, self._access, self._public = app, access, public

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and scope["path"] not in self._public:
            headers = Headers(scope=scope)
            self._access.check_origin(headers)
            scheme, _, key = headers.get("authorization", "").partition(" ")
            self._access.check_key(key.strip() if scheme.lower() == "bearer" else "")
        await self._app(scope, receive, send)


def _is_own(origin: str, headers: Headers) -> bool:
    """By headers that no page can set. Chromium leaves Sec-Fetch-Site out of a WebSocket's."""
    # Each proxy that rewrites Host may add the one it was given, so the browser's is the first.
    forwarded = headers.get("x-forwarded-host", "").partition(",")[0].strip()
    hosts = {headers.get("host"), forwarded} - {""}
    return headers.get("sec-fetch-site") == "same-origin" or origin.partition("://")[2] in hosts


def _digest(key: str) -> bytes:
    """Of one length, so that the comparison's time does not tell the key's."""
    return hashlib.sha256(key.encode(errors="replace")).digest()
