"""One project's trouble is shown as its fault and tried again later. It never stops another."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from logging import ERROR

import redis

from samekind._util import logs
from samekind.errors import NotFoundError, SamekindError
from samekind.store.projects import ProjectStore


class Setbacks:
    """Those of one part of the work, such as scoring."""

    def __init__(self, part: str, pause_seconds: float) -> None:
        self._part, self._pause_seconds = part, pause_seconds
        self._retry_at: dict[str, float] = {}

    def is_due(self, project: ProjectStore) -> bool:
        if time.monotonic() < self._retry_at.get(project.uid, 0):
            return False
        self._retry_at.pop(project.uid, None)
        return True

    def put_off(self, project: ProjectStore, seconds: float) -> None:
        self._retry_at[project.uid] = time.monotonic() + seconds

    @contextmanager
    def contained(self, project: ProjectStore) -> Iterator[None]:
        try:
            yield
        except NotFoundError:
            pass
        except (redis.ConnectionError, redis.TimeoutError):
            raise  # That is every project's trouble.
        except Exception as error:
            logs.event(ERROR, f"{self._part} failed", error, project=project.uid)
            self.put_off(project, self._pause_seconds)
            # Any other message could quote an item.
            is_plain = isinstance(error, OSError | SamekindError)
            cause = str(error) if is_plain else f"{type(error).__name__}; see the log"
            with suppress(NotFoundError):
                project.report_fault(self._part, f"{self._part} failed: {cause}")
