"""Labels: the names that people give to groups."""

import numpy as np

from samekind import limits
from samekind.errors import InputError, quoted
from samekind.options import UNASSIGNED, Options, fold


def checked_name(value: object, options: Options) -> str:
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, bool) or not isinstance(value, str | int) or not str(value).strip():
        raise InputError(f"a label question takes a group name or unsure, not {quoted(value)}")
    name = str(value).strip()
    if len(name) > limits.NAME_CHARS or not name.isprintable():
        raise InputError(f"a group name is at most {limits.NAME_CHARS} printable characters")
    listed = {fold(known): known.strip() for known in options.groups}
    if options.locked and fold(name) not in listed:
        raise InputError(f"{quoted(name)} is not in the project's locked list of groups")
    if fold(name) == UNASSIGNED:
        raise InputError(f"{UNASSIGNED!r} marks items without a group; answer unsure instead")
    return listed.get(fold(name), name)
