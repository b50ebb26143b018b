"""Sort a stream of items into groups while asking people as few questions as possible."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from samekind.errors import (
    BusyError,
    ConflictError,
    DamagedError,
    ForbiddenError,
    InputError,
    NotFoundError,
    SamekindError,
    TooLargeError,
    UnauthorizedError,
    UnavailableError,
)

if TYPE_CHECKING:
    from samekind.client.client import Client
    from samekind.local.learner import Learner
    from samekind.model.model import Model
    from samekind.questions import Question

__all__ = [
    "BusyError",
    "Client",
    "ConflictError",
    "DamagedError",
    "ForbiddenError",
    "InputError",
    "Learner",
    "Model",
    "NotFoundError",
    "Question",
    "SamekindError",
    "TooLargeError",
    "UnauthorizedError",
    "UnavailableError",
]

# Imported on first use, so that `samekind --help` loads neither NumPy nor Arrow.
_MODULES = {
    "Client": "samekind.client.client",
    "Learner": "samekind.local.learner",
    "Model": "samekind.model.model",
    "Question": "samekind.questions",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'samekind' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)
