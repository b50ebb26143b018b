"""The token and the size of the body are checked before anything else is read."""

import hmac

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from samekind import limits
from samekind.errors import SamekindError, TooLargeError, UnauthorizedError

_OPEN_PATHS = ("/healthz", "/readyz")


def error_response(error: SamekindError) -> JSONResponse:
    extra = {
        401: {"WWW-Authenticate": "Bearer"},
        429: {"Retry-After": "1"},
        503: {"Retry-After": "1"},
    }
    message = str(error).encode(errors="backslashreplace").decode()
    return JSONResponse({"error": message}, error.status, extra.get(error.status))


class Guard:
    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] in _OPEN_PATHS:
            return await self._app(scope, receive, send)
        headers = Headers(scope=scope)
        try:
            scheme, _, token = headers.get("authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not hmac.compare_digest(token.encode(), self._token):
                raise UnauthorizedError("the token is missing or wrong; set SAMEKIND_TOKEN")
            check_size(int(headers.get("content-length", 0)))
            pieces, size = [await receive()], 0
            while pieces[-1].get("more_body"):
                check_size(size := size + len(pieces[-1].get("body", b"")))
                pieces.append(await receive())
        except SamekindError as error:
            return await error_response(error)(scope, receive, send)
        if pieces[-1]["type"] != "http.request":
            return None
        whole = [{"type": "http.request", "body": b"".join(p.get("body", b"") for p in pieces)}]

        async def replay() -> Message:
            return whole.pop() if whole else await receive()

        return await self._app(scope, replay, send)


def check_size(size: int) -> None:
    if size > limits.BODY_BYTES:
        raise TooLargeError(f"the body is over {limits.BODY_BYTES} bytes; send it in parts")
