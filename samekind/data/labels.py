"""Labels: the names that people give to groups. Every way in spells them here."""

import ast
import json
import re
import unicodedata
from contextlib import suppress
from decimal import Decimal
from enum import Enum
from typing import TYPE_CHECKING, Any
from uuid import UUID

from samekind import limits
from samekind.data import missing
from samekind.errors import InputError, quoted

if TYPE_CHECKING:
    from samekind.options import Options

UNASSIGNED = "unassigned"
_WHOLE = re.compile(r"(-?\d+)\.0+")
CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
"""What would break a line, command a terminal or turn the text after it around."""


def fold(name: str) -> str:
    """The form in which two spellings of a label are compared."""
    name = unicodedata.normalize("NFC", " ".join(name.split()).casefold())
    return whole[1] if (whole := _WHOLE.fullmatch(name)) else name


def spelled(value: Any) -> str:
    """The name that a text, a number, a truth value or a list of one of those stands for."""
    if hasattr(value, "dtype") and value.dtype.kind == "f" and not value.shape:
        value = float(str(value))  # A float32 has fewer digits than `tolist` would give it.
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Enum):
        return spelled(value.value)
    if isinstance(value, list | tuple | set) and len(value) == 1:
        return spelled(next(iter(value)))
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float | Decimal) and Decimal(value).is_finite():
        return format(Decimal(str(value)).normalize(), "f")
    if isinstance(value, str | int | UUID) and str(value).strip():
        return str(value).strip()
    raise InputError(f"a label question takes a group name or unsure, not {quoted(value)}")


def in_cell(value: Any, options: "Options") -> str | None:
    """The label in a cell of a table, or None. A listed name is a label, whatever it looks like."""
    if isinstance(value, str):
        listed = [] if fold(value) in missing.MARKS else _as_list(value.strip())
        if listed is not None and fold(value) not in map(fold, options.groups):
            value = listed
    if isinstance(value, list):
        if len(value) > 1:
            raise InputError(f"{quoted(value)} is {len(value)} labels, and an item has one")
        return in_cell(value[0], options) if value else None
    return None if value is None or value != value else spelled(value)


def _as_list(text: str) -> list[Any] | None:
    """A list as JSON or Python writes it."""
    if not (text.startswith("[") and text.endswith("]")) or len(text) > limits.CELL_BYTES:
        return None
    # NumPy prints no commas, and Python would read two of its texts in a row as one.
    for parse, source in ((json.loads, text), (ast.literal_eval, re.sub(r"'\s+'", "', '", text))):
        with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            return found if isinstance(found := parse(source), list) else None
    return None


def checked_spelling(value: object) -> str:
    """`spelled`, if a group can have that name."""
    name = spelled(value)
    is_visible = any(unicodedata.category(c) not in ("Cf", "Zs") for c in name)
    if len(name) > limits.NAME_CHARS or CONTROLS.search(name) or not is_visible:
        raise InputError(f"a group name is at most {limits.NAME_CHARS} printable characters")
    if fold(name) == UNASSIGNED:
        raise InputError(f"{UNASSIGNED!r} marks items without a group; answer unsure instead")
    return name


def checked_name(value: object, options: "Options") -> str:
    name = checked_spelling(value)
    if isinstance(value, bool) and not options.names_groups:  # It was meant for a pair.
        raise InputError(f"a label question takes a group name or unsure, not {value}")
    listed = {fold(known): known.strip() for known in options.groups}
    if options.locked and fold(name) not in listed:
        raise InputError(f"{quoted(name)} is not in the project's locked list of groups")
    return listed.get(fold(name), name)
