"""The core's snapshot, as earlier formats stored it."""

from typing import Any

from samekind._util.codec import Migrations
from samekind.model.summary import WORKING_SET_ROWS, passed_below

_FULL_SHARE, _SURE_SHARE = 0.9, 0.375
"""A working set that was about full held at least this share of what summaries had passed on."""


def from_format_1(snapshot: dict[str, Any]) -> dict[str, Any]:
    """It did not say how far the fair sample reached."""
    held = 0 if snapshot["working"] is None else len(snapshot["working"])
    was_trimmed = held > _FULL_SHARE * WORKING_SET_ROWS and snapshot["seen"] > WORKING_SET_ROWS
    cutoff = passed_below(snapshot["seen"]) * (_SURE_SHARE if was_trimmed else 1)
    return {**snapshot, "cutoff": min(cutoff, 1.0)}


MIGRATIONS: Migrations = {1: from_format_1}
