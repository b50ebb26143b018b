"""The errors that users see. Each has the HTTP status under which it travels."""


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
    """One cell or row is at fault. `row` counts from 0; the message counts from 1."""

    def __init__(self, row: int, cause: str, column: str | None = None) -> None:
        where = f"row {row + 1}" + ("" if column is None else f", column {column!r}")
        super().__init__(f"{where}: {cause}")
        self.row, self.cause, self.column = row, cause, column

    def after(self, rows: int) -> "RowError":
        """The same error, for a batch that follows `rows` earlier rows."""
        return RowError(self.row + rows, self.cause, self.column)


def quoted(value: object) -> str:
    """A user's value, short and on one line, for a message."""
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."
