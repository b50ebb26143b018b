"""Cells to moments: the instant, and how far the writer's clock was from UTC."""

import re
from datetime import UTC, date, datetime, timedelta
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser

from samekind._util.arrays import Floats
from samekind.data import cells
from samekind.data.arrow_types import as_text
from samekind.errors import RowError, quoted

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-z]*"
_DATE = re.compile(
    rf"(?:[a-z]+day,? )?(\d{{4}}|\d\d?|{_MONTH})(?:st|nd|rd|th)?[-/. ]+(\d\d?|{_MONTH})"
    r"(?:st|nd|rd|th)?[-/., ]+(\d{4}|\d\d?)"
    r"(?:[t ,]+(\d\d?):(\d\d)(?::(\d\d))?(?:[.,](\d+))? ?(am|pm)?"
    r" ?(?:z|utc|gmt|([+-])(\d\d):?(\d\d)?)?)?"
)
_PLAIN_ISO = re.compile(r"\d{4}-\d\d-\d\d([t ]\d\d:\d\d(:\d\d(\.\d{1,6}0*)?)?)?")
_BARE_START = re.compile(r"(?:[a-z]+,? )?\d\d?[-/. ]+\d\d?[-/., ]+\d")
_DATELIKE = re.compile(rf"\d:\d\d|\b{_MONTH}\b.*\d{{4}}|^\d{{8}}(t\d{{4}}|$)|\d{{4}}-\d\d-\d\d")
_EPOCH_NUMBER = re.compile(r"\d{9,19}(\.\d+)?|\d(\.\d+)?e\+1\d")
_LONGEST = 100
_MAIL_ZONES = {
    "EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7,
}  # fmt: skip
"""The names that mail allows. Others are ambiguous, so their clocks are read as UTC."""
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SECOND, _MINUTE, _DAY = 10**6, 60 * 10**6, 86400 * 10**6


class Moment(NamedTuple):
    """In microseconds."""

    instant: int
    offset: int


def needs_order(text: str) -> bool:
    """Whether this date starts with two bare numbers, as 01/02/2024 does."""
    return bool(_BARE_START.match(text)) and is_date(text)


def is_date(text: str) -> bool:
    return any(parse_date(text, order) is not None for order in ("dmy", "mdy"))


def parse_date(text: str, order: str) -> Moment | None:
    """`text` is folded; `order` is "dmy", "mdy" or unknown."""
    if len(text) > _LONGEST:
        return None
    if match := _DATE.fullmatch(text):
        return _in_order(match, order)
    if _EPOCH_NUMBER.fullmatch(text):
        seconds = float(text)
        while seconds >= 1e11:  # Milliseconds, microseconds or nanoseconds.
            seconds /= 1000
        return Moment(round(seconds * _SECOND), 0)
    return _in_any_spelling(text, order) if _DATELIKE.search(text) else None


def _in_order(match: re.Match[str], order: str) -> Moment | None:
    """dateutil would swap a day and a month that do not fit, and date a year 69 by today."""
    first, second, third, hour, minute, seconds, fraction, half, sign, *zone = match.groups("")
    if first.isdigit() and len(first) == 4:
        year, month, day = first, second, third
    elif first.isalpha() or (second.isdigit() and order == "mdy"):
        month, day, year = first, second, third
    elif second.isalpha() or order == "dmy":
        day, month, year = first, second, third
    else:
        return None
    century = 0 if len(year) == 4 else 2000 if int(year) < 69 else 1900
    try:
        number = int(month) if month.isdigit() else _MONTHS.index(month[:3]) + 1
        days = date(century + int(year), number, int(day)).toordinal() - _EPOCH.toordinal()
    except ValueError:
        return None
    hours = int(hour or 0) % (12 if half else 24) + 12 * (half == "pm")
    offset = int(f"{sign}1") * (int(zone[0] or 0) * 60 + int(zone[1] or 0)) * _MINUTE
    clock = (hours * 60 + int(minute or 0)) * _MINUTE + int(seconds or 0) * _SECOND
    return Moment(days * _DAY + clock + int(fraction[:6].ljust(6, "0")) - offset, offset)


def _in_any_spelling(text: str, order: str) -> Moment | None:
    text = re.sub(r"^\[(.*)\]$", r"\1", text)
    text = re.sub(r" ?(\(.*\)|\[.*\])$|(?<=[+-]\d{4}) [a-z]{3,5}$", "", text)  # The zone's name.
    text = re.sub(r"(?<=/\d{4}):", " ", text)  # The Common Log Format.
    text = re.sub(r"(gmt|utc)(?=[+-])", "", text)  # dateutil takes GMT+1 to be west, as POSIX does.
    is_bare = bool(_BARE_START.match(text))
    if is_bare and not order:
        return None
    try:
        # What differs under two defaults was not given. Only the year may be: syslog has none.
        found, other = (
            parser.parse(
                text.upper(), default=default, dayfirst=is_bare and order == "dmy", tzinfos=_zone
            )
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
        )
        offset = found.utcoffset() or timedelta()
    except (ValueError, ArithmeticError):
        return None
    if (found.month, found.day) != (other.month, other.day):
        return None
    if is_bare and int(re.findall(r"\d+", text)[order == "mdy"]) != found.day:
        return None
    tick = timedelta(microseconds=1)
    return Moment((found.replace(tzinfo=UTC) - _EPOCH - offset) // tick, offset // tick)


def _zone(name: str | None, seconds: int | None) -> int:
    return 3600 * _MAIL_ZONES.get(name or "", 0) if seconds is None else seconds


def _first_format_days(text: str, moment: Moment) -> float:
    """Format 1 kept the fraction of a second only in plain ISO dates, and rounded otherwise."""
    if _PLAIN_ISO.fullmatch(text):
        return moment.instant / _DAY
    days, clock = divmod(moment.instant + moment.offset, _DAY)
    minutes = clock // _MINUTE - moment.offset // _MINUTE
    return days + (minutes + clock % _MINUTE // _SECOND / 60) / 1440


def _days(column: pa.ChunkedArray, name: str, order: str, since: int) -> tuple[Floats, Floats]:
    """Days since 1970 in UTC and by the writer's clock."""

    def counted(stamps: pa.ChunkedArray) -> Floats:
        return stamps.cast(pa.int64()).to_numpy() / float(_DAY)

    zone = getattr(column.type, "tz", None)
    try:
        is_dated = pa.types.is_timestamp(column.type) or pa.types.is_date(column.type)
        stamps = (column if is_dated else as_text(column)).cast(pa.timestamp("us", zone))
        return counted(stamps), counted(pc.local_timestamp(stamps) if zone else stamps)
    except pa.ArrowException:
        encoded = cells.present(column).combine_chunks().dictionary_encode()
    days: list[Any] = []
    for index, text in enumerate(encoded.dictionary.to_pylist()):
        if (moment := parse_date(text, order)) is None:
            hint = f" in the order {order}" if order else " such as 2024-01-31"
            row = pc.index(encoded.indices, index).as_py()
            raise RowError(row, f"{quoted(text)} is not a date{hint}", name)
        utc = float(moment.instant) / _DAY if since > 1 else _first_format_days(text, moment)
        days.append((utc, float(moment.instant + moment.offset) / _DAY))
    both = np.array([*days, (np.nan, np.nan)])[encoded.indices.fill_null(len(days)).to_numpy()]
    return both[:, 0], both[:, 1]


def features(column: pa.ChunkedArray, name: str, order: str, since: int, local: bool) -> Floats:
    """(rows, 3) float64: the day, then the weekday and the time of day, `local` or in UTC."""
    days, clock = _days(column, name, order, since)
    clock = clock if local else days
    return np.stack([days, (np.floor(clock) + 3) % 7, clock % 1], 1)
