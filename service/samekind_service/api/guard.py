"""The token and the size of the body are checked before anything else is read."""

import hmac
import time
from logging import DEBUG, WARNING

import redis
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from samekind import limits
from samekind._util import logs
from samekind.errors import SamekindError, TooLargeError, UnauthorizedError, UnavailableError
from samekind.store import access
from samekind_service.api.context import Context
from samekind_service.api.metrics import REQUESTS

_OPEN_PATHS = ("/", "/healthz", "/readyz", "/v1/redemptions")
_OPEN_BODY_BYTES = 4096
_HEADERS = [
    (
        b"content-security-policy",
        # Items' own images are all that may come from another host.
        b"default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        b"img-src 'self' data: https: http:; base-uri 'none'; form-action 'none'; "
        b"frame-ancestors 'none'; require-trusted-types-for 'script'",
    ),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),
    (b"cache-control", b"private, no-cache"),
]
_ADVICE = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "1"},
    503: {"Retry-After": "1"},
}


def error_response(error: SamekindError | redis.RedisError) -> JSONResponse:
    if isinstance(error, redis.RedisError):
        error = UnavailableError(f"Redis is unavailable: {type(error).__name__}")
    message = str(error).encode(errors="backslashreplace").decode()
    return JSONResponse({"error": message}, error.status, _ADVICE.get(error.status))


def check_size(size: int, limit: int = limits.BODY_BYTES) -> None:
    if size > limit:
        raise TooLargeError(f"the body is over {limit} bytes; send it in parts")


def _record(scope: Scope, status: int, seconds: float) -> None:
    """By the route's pattern: a path or a query could hold users' text."""
    route = getattr(scope.get("route"), "path", None)
    method, route = (scope["method"], route) if route and status != 405 else ("other", "other")
    REQUESTS.labels(method, route, status).observe(seconds)
    fields = {"method": method, "route": route, "status": status, "ms": round(1000 * seconds, 1)}
    logs.event(WARNING if status >= 500 else DEBUG, "request", None, **fields)


class Guard:
    def __init__(self, app: ASGIApp, context: Context) -> None:
        self._app, self._context = app, context

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers, limit, start = Headers(scope=scope), _OPEN_BODY_BYTES, time.perf_counter()

        async def respond(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
                _record(scope, message["status"], time.perf_counter() - start)
            await send(message)

        try:
            if scope["path"] not in _OPEN_PATHS and not scope["path"].startswith("/page/"):
                scope.setdefault("state", {})["principal"] = await self._identified(headers)
                limit = limits.BODY_BYTES
            check_size(int(headers.get("content-length", 0)), limit)
            pieces, size = [await receive()], 0
            while pieces[-1].get("more_body"):
                check_size(size := size + len(pieces[-1].get("body", b"")), limit)
                pieces.append(await receive())
        except (SamekindError, redis.RedisError) as error:
            return await error_response(error)(scope, receive, respond)
        if pieces[-1]["type"] != "http.request":
            return None
        whole = [{"type": "http.request", "body": b"".join(p.get("body", b"") for p in pieces)}]

        async def replay() -> Message:
            return whole.pop() if whole else await receive()

        return await self._app(scope, replay, respond)

    async def _identified(self, headers: Headers) -> access.Principal:
        scheme, _, token = headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            if hmac.compare_digest(token.encode(), self._context.token.encode()):
                return access.Principal("admin", access.OWNER)
            if principal := await run_in_threadpool(access.identify, self._context.store, token):
                return principal
        raise UnauthorizedError("the token is missing, wrong or revoked")
