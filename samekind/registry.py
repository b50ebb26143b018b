"""Methods by name. Installed packages, this one included, offer theirs as entry points.

A name is only ever looked up among those, so no request can make the service import a path.
"""

from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from samekind.errors import InputError, quoted
from samekind.options import Options

GROUPS = {
    "strategy": "samekind.strategies",
    "batch": "samekind.batch_rules",
    "clusterer": "samekind.clusterers",
    "estimator": "samekind.estimators",
}
"""For each option that names a method, its group of entry points."""


@cache
def _installed() -> dict[str, dict[str, EntryPoint]]:
    """Ours come last, so that no other package changes what a built-in name means."""
    everything, found = entry_points(), {}
    for option, group in GROUPS.items():
        entries = sorted(everything.select(group=group), key=_is_built_in)
        found[option] = {entry.name: entry for entry in entries}
    return found


def _is_built_in(entry: EntryPoint) -> bool:
    return entry.dist is not None and entry.dist.name == "samekind"


def names(option: str) -> list[str]:
    return sorted(_installed()[option])


def _entry(option: str, name: str) -> EntryPoint:
    if name not in _installed()[option]:
        known = ", ".join(names(option))
        raise InputError(f"option {option}={quoted(name)}: those installed here are {known}")
    return _installed()[option][name]


def load(option: str, name: str) -> Any:
    return _entry(option, name).load()


def check(options: Options) -> None:
    """Refuse a method that is not installed, without importing those that are."""
    for option in GROUPS:
        if (name := getattr(options, option)) is not None:
            _entry(option, name)
