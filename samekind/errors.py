"""The errors that users see. Each has the HTTP status under which it travels."""

from collections.abc import Iterable, Sequence

_MOST_NAMED = 20


class SamekindError(Exception):
    """Base of every error that samekind raises on purpose."""

    status = 500


class InputError(SamekindError, ValueError):
    """The rows, options or answer cannot be accepted. Nothing was changed."""

    status = 422


class TooLargeError(InputError):
    """The input is past a documented limit."""

    status = 413


class UnauthorizedError(SamekindError):
    """The token is missing or wrong."""

    status = 401


class ForbiddenError(SamekindError):
    """The token's role or project does not allow this."""

    status = 403


class NotFoundError(SamekindError):
    """There is no such project, question or item."""

    status = 404


class ConflictError(SamekindError):
    """The request contradicts what is already stored."""

    status = 409


class DamagedError(SamekindError):
    """A segment of the archive is missing, cut short or changed."""

    status = 410


class BusyError(SamekindError):
    """The backlog is full. The same request will work later."""

    status = 429


class UnavailableError(SamekindError):
    """A part of the service is down or did not catch up in time."""

    status = 503


class RowError(InputError):
    """A cell or row is at fault, and maybe `others`. `row` counts from 0; the message from 1."""

    def __init__(
        self, row: int, cause: str, column: str | None = None, others: Sequence["RowError"] = ()
    ) -> None:
        where = f"row {row + 1}" + ("" if column is None else f", column {column!r}")
        super().__init__(listed([f"{where}: {cause}", *map(str, others)], "; "))
        self.row, self.cause, self.column, self.others = row, cause, column, others

    def after(self, rows: int) -> "RowError":
        """The same error, for a batch that follows `rows` earlier rows."""
        others = [other.after(rows) for other in self.others]
        return RowError(self.row + rows, self.cause, self.column, others)


def raise_together(errors: Iterable[RowError]) -> None:
    """One error for all, so that a file is mended in one go."""
    if found := [each for error in errors for each in (error, *error.others)]:
        first, *others = (RowError(each.row, each.cause, each.column) for each in found)
        raise RowError(first.row, first.cause, first.column, others)


def listed(parts: Sequence[str], between: str = ", ") -> str:
    more = f" (and {len(parts) - _MOST_NAMED} more)" if len(parts) > _MOST_NAMED else ""
    return between.join(parts[:_MOST_NAMED]) + more


def quoted(value: object) -> str:
    """A user's value, short and on one line, for a message."""
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."
