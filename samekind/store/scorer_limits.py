"""The least and the most scorers that the coordinator runs."""

from typing import NamedTuple

from samekind.errors import InputError
from samekind.store.connection import SCALE_KEY
from samekind.store.projects import Store


class Limits(NamedTuple):
    min: int
    max: int

    def stored(self) -> dict[str, int]:
        return {"min": self.min, "max": self.max}

    def checked(self) -> "Limits":
        if self.min > self.max:
            raise InputError(
                f"the minimum of {self.min} scorers is above the maximum of {self.max}"
            )
        return self


def limits(store: Store) -> Limits | None:
    """None until a coordinator has run or someone has set them."""
    least, most = store.redis.hmget(SCALE_KEY, "min", "max")
    return None if least is None else Limits(int(least), int(most))


def adjust(store: Store, least: int | None, most: int | None) -> Limits:
    """A limit that is not given stays, unless it must move to make room for the other."""
    now = limits(store) or Limits(1, 1)
    least = (now.min if most is None else min(now.min, most)) if least is None else least
    wanted = Limits(least, max(now.max, least) if most is None else most).checked()
    store.redis.hset(SCALE_KEY, mapping=wanted.stored())
    return wanted


def declare(store: Store, given: Limits) -> None:
    """A coordinator's own limits. Adjusted ones outlast a restart, until these are changed."""
    declared, earlier = repr(tuple(given)), store.redis.hget(SCALE_KEY, "declared")
    stands = limits(store) is not None and earlier in (None, declared.encode())
    store.redis.hset(
        SCALE_KEY, mapping={"declared": declared, **({} if stands else given.stored())}
    )
