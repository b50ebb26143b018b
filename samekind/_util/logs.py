"""Logs as JSON lines. An exception's message could quote an item, so it is left out."""

import json
import logging
import os
import traceback
from datetime import UTC, datetime
from typing import Any

_log = logging.getLogger("samekind")


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, Any] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "event": record.getMessage().strip(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info and record.exc_info[0]:
            kind, _, trace = record.exc_info
            frames = traceback.extract_tb(trace)
            line |= {"error": kind.__name__, "where": [f"{f.filename}:{f.lineno}" for f in frames]}
        return json.dumps(line)


def start(level: str | None = None) -> None:
    """Write to standard error, from `level` or else SAMEKIND_LOG_LEVEL up."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter())
    _log.setLevel((level or os.environ.get("SAMEKIND_LOG_LEVEL", "info")).upper())
    for logger in (_log, logging.getLogger("uvicorn")):
        logger.handlers, logger.propagate = [handler], False


def event(level: int, what: str, error: BaseException | None = None, **fields: Any) -> None:
    _log.log(level, what, exc_info=error, extra={"fields": fields})
