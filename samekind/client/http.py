"""HTTP for `Client`: the token, safe retries, and errors turned back into exceptions."""

import os
import time
from typing import Any

import httpx

from samekind import errors
from samekind.client import credentials

ARROW = "application/vnd.apache.arrow.stream"
_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_ERRORS = {
    error.status: error
    for error in (
        errors.InputError,
        errors.TooLargeError,
        errors.UnauthorizedError,
        errors.ForbiddenError,
        errors.NotFoundError,
        errors.ConflictError,
        errors.DamagedError,
        errors.BusyError,
        errors.UnavailableError,
    )
}
_FIRST_CONTACT_SECONDS = 3.0


class Connection:
    """Every request may be repeated: the service counts a batch or an answer once."""

    def __init__(self, url: str | None, token: str | None, timeout: float) -> None:
        url = (
            url or os.environ.get("SAMEKIND_URL") or f"http://127.0.0.1:{credentials.DEFAULT_PORT}"
        )
        try:
            self.url = httpx.URL(url.rstrip("/") if "://" in url else f"http://{url}")
        except httpx.InvalidURL as error:
            raise errors.InputError(f"{url!r} is not a URL: {error}") from None
        self.timeout, self._reached = timeout, False
        self._local = self.url.host in _LOOPBACK
        self._token = token or os.environ.get("SAMEKIND_TOKEN")
        self.http = httpx.Client(
            base_url=self.url,
            timeout=httpx.Timeout(max(timeout, 30) + 30, connect=5),
            trust_env=not self._local,
            verify=self.url.scheme == "https",  # Loading certificates is slow, and http needs none.
        )

    @property
    def token(self) -> str | None:
        # The saved token belongs to this machine's server, and is sent nowhere else.
        self._token = self._token or (credentials.saved_token() if self._local else None)
        return self._token

    def _headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.token.strip()}"} if self.token else {}

    def request(
        self, method: str, path: str, *, stream: bool = False, once: bool = False, **parts: Any
    ) -> httpx.Response:
        """Retries for up to `timeout` seconds, and for as long as it is told to wait its turn."""
        start, pause, headers = time.monotonic(), 0.05, parts.pop("headers", {})
        while True:
            request = self.http.build_request(
                method, path, headers=self._headers() | headers, **parts
            )
            failure: errors.SamekindError
            try:
                response = self.http.send(request, stream=stream)
                self._reached = True
                if response.is_success:
                    return response
                failure = _failure(response)
            except httpx.TransportError as error:
                advice = "" if self._reached else "; is `samekind serve` running?"
                failure = errors.UnavailableError(f"cannot reach {self.url}: {error}{advice}")
            if isinstance(failure, errors.BusyError):
                start = time.monotonic()
            patience = self.timeout if self._reached else min(self.timeout, _FIRST_CONTACT_SECONDS)
            passing = isinstance(failure, errors.BusyError | errors.UnavailableError)
            if once or not passing or time.monotonic() - start >= patience:
                raise failure
            time.sleep(pause)
            pause = min(2 * pause, 1.0)


def _failure(response: httpx.Response) -> errors.SamekindError:
    response.read()
    status = response.status_code
    try:
        message = str(response.json()["error"])
    except (ValueError, KeyError, TypeError):
        message = f"HTTP {status} from {response.url.copy_with(query=None)}"
    return _ERRORS.get(503 if status in (502, 504) else status, errors.SamekindError)(message)
