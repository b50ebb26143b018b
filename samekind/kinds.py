"""The kinds of question and of edit: what each is about, what it takes, and what an answer says.

A question's items are given by their keys, in the order in which they are shown. How each kind
is chosen is in `learning/planning/planners.py`.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any

from samekind import limits
from samekind.data.items import Record
from samekind.data.labels import checked_name, fold
from samekind.data.tables import ID, KEY
from samekind.errors import InputError, quoted
from samekind.options import Options

Keys = tuple[str, ...]
Value = bool | str | Keys | dict[str, float] | None
"""An answer as it is logged. None is "unsure", which every kind of question takes."""

_CERTAIN_SHARE = 0.995
"""A rule's share that rounds to 100% holds for the item that the rule was made from."""
_MOST_IN_ALL = 1.02
"""Shares that were each rounded to whole percents can add up to a little over 1."""


class Kind:
    """The methods that take a `value` are never given "unsure"."""

    name: str
    compares = False
    """Whether the answer is about likeness to another item, and so names no group."""
    is_edit = False
    takes_ids = False
    """Whether an answer names some of its items, and so is checked against them."""
    is_importable = False
    """Whether its rows in an exported log say all that it did."""
    subject_span = slice(0, 1)
    """Where the items that it is about stand among its items."""
    partner_place = -1
    """Where the item stands that those are compared with."""

    def checked(self, value: object, options: Options, shown: Sequence[Record]) -> Value:
        """The answer as it is logged, or an error that says what this kind takes."""
        raise InputError("an edit takes no answer")

    def comparisons(self, keys: Keys, value: Any) -> list[tuple[str, str, bool]]:
        """Two items, and whether they are the same kind."""
        return []

    def labels(self, keys: Keys, value: Any) -> list[tuple[str, str]]:
        """An item, and the name of its group."""
        return []

    def shares(self, value: Any) -> dict[str, float]:
        """For each name, the share of the items that are in that group."""
        return {}

    def names(self, value: Any) -> list[str]:
        """The groups' names, as they were spelled."""
        return [value] if isinstance(value, str) else list(self.shares(value))

    def confirms(self, keys: Keys, expected: Keys, value: Any) -> bool:
        """Whether the first subject is where the model put it: with its partner, or under the
        name in `expected`."""
        return self.comparisons(keys, value)[0][2]

    def in_words(self, value: Any, ids: Mapping[str, str]) -> str:
        return str(value)

    def logged_items(self, keys: Keys) -> Keys:
        """The items that each get a row in the exported log."""
        return keys[self.subject_span]

    def about(self, key: str, value: Any, ids: Mapping[str, str]) -> str:
        """`in_words`, for one of those."""
        return self.in_words(value, ids)

    def simulated(
        self, ids: Keys, names: list[str], errs: Callable[[], bool], other: Callable[[str], str]
    ) -> Any:
        """The answer of someone who knows the items' `names`. `errs` draws whether one verdict
        is wrong, and `other` a wrong name."""
        raise NotImplementedError


class Pair(Kind):
    name, compares, is_importable = "pair", True, True

    def checked(self, value: object, options: Options, shown: Sequence[Record]) -> Value:
        if not isinstance(value, bool):
            raise InputError(f"a pair question takes true, false or unsure, not {quoted(value)}")
        return value

    def comparisons(self, keys: Keys, value: bool) -> list[tuple[str, str, bool]]:
        return [(keys[0], keys[1], value)]

    def in_words(self, value: bool, ids: Mapping[str, str]) -> str:
        return "same" if value else "different"

    def simulated(
        self, ids: Keys, names: list[str], errs: Callable[[], bool], other: Callable[[str], str]
    ) -> bool:
        return (names[0] == names[1]) != errs()


class Grid(Kind):
    """The first item, and others of which those that do not belong with it are marked."""

    name, compares, is_importable, takes_ids = "grid", True, True, True
    subject_span, partner_place = slice(1, None), 0

    def checked(self, value: object, options: Options, shown: Sequence[Record]) -> Value:
        if not isinstance(value, list | tuple | set):
            raise InputError(
                f"a grid takes the ids that do not belong, or unsure, not {quoted(value)}"
            )
        keys = {record[ID]: record[KEY] for record in shown[1:] if record}
        for item in value:
            if str(item) not in keys:
                raise InputError(f"{quoted(item)} is not among the items to compare in this grid")
        return tuple(sorted({keys[str(item)] for item in value}))

    def comparisons(self, keys: Keys, value: Keys) -> list[tuple[str, str, bool]]:
        return [(key, keys[0], key not in value) for key in keys[1:]]

    def in_words(self, value: Keys, ids: Mapping[str, str]) -> str:
        if not value:
            return "all same"
        return "not " + ", ".join(ids.get(key, "(deleted)") for key in value)

    def about(self, key: str, value: Keys, ids: Mapping[str, str]) -> str:
        return PAIR.in_words(key not in value, ids)

    def simulated(
        self, ids: Keys, names: list[str], errs: Callable[[], bool], other: Callable[[str], str]
    ) -> list[str]:
        others = zip(ids[1:], names[1:], strict=True)
        return [item for item, name in others if (name != names[0]) != errs()]


class Label(Kind):
    name, is_importable = "label", True

    def checked(self, value: object, options: Options, shown: Sequence[Record]) -> Value:
        return checked_name(value, options)

    def labels(self, keys: Keys, value: str) -> list[tuple[str, str]]:
        return [(keys[0], value)]

    def confirms(self, keys: Keys, expected: Keys, value: str) -> bool:
        return fold(value) in map(fold, expected)

    def simulated(
        self, ids: Keys, names: list[str], errs: Callable[[], bool], other: Callable[[str], str]
    ) -> str:
        return other(names[0]) if errs() else names[0]


class Rule(Kind):
    """Conditions, with the item that they were made from and some others that meet them."""

    name = "rule"

    def checked(self, value: object, options: Options, shown: Sequence[Record]) -> Value:
        given = {value: 1} if isinstance(value, str) else value
        if not isinstance(given, Mapping) or not 0 < len(given) <= limits.GROUP_NAMES:
            raise InputError(
                f"a rule takes each group's share, as {{name: 0.9}}, not {quoted(value)}"
            )
        for share in given.values():
            if isinstance(share, bool) or not isinstance(share, Real) or not 0 <= float(share) <= 1:
                raise InputError(f"a share is a number from 0 to 1, not {quoted(share)}")
        shares = {checked_name(name, options): float(share) for name, share in given.items()}
        if len(set(map(fold, shares))) < len(given):
            raise InputError("a group is named twice")
        if (total := sum(shares.values())) > _MOST_IN_ALL:
            raise InputError(f"the shares add up to {total:.0%}")
        return shares

    def labels(self, keys: Keys, value: dict[str, float]) -> list[tuple[str, str]]:
        return [(keys[0], name) for name, share in value.items() if share >= _CERTAIN_SHARE]

    def shares(self, value: dict[str, float]) -> dict[str, float]:
        return value

    def confirms(self, keys: Keys, expected: Keys, value: dict[str, float]) -> bool:
        return fold(max(value, key=value.__getitem__)) in map(fold, expected)

    def in_words(self, value: dict[str, float], ids: Mapping[str, str]) -> str:
        return ", ".join(f"{name} {share:.0%}" for name, share in value.items())

    def logged_items(self, keys: Keys) -> Keys:
        return keys

    def simulated(
        self, ids: Keys, names: list[str], errs: Callable[[], bool], other: Callable[[str], str]
    ) -> dict[str, float]:
        return {name: count / len(names) for name, count in Counter(names).items()}


class Edit(Kind):
    """What an owner did, or a flag. Its value is the name that it gave, or else True."""

    is_edit = True

    def __init__(self, name: str, done: str) -> None:
        self.name, self._done = name, done

    def in_words(self, value: str | bool, ids: Mapping[str, str]) -> str:
        return value if isinstance(value, str) else self._done

    def logged_items(self, keys: Keys) -> Keys:
        return keys or ("",)


PAIR, GRID, LABEL, RULE = Pair(), Grid(), Label(), Rule()
MOVE, MERGE, FLAG = Edit("move", "moved"), Edit("merge", "merged"), Edit("flag", "junk")
KINDS: dict[str, Kind] = {k.name: k for k in (PAIR, GRID, LABEL, RULE, MOVE, MERGE, FLAG)}
