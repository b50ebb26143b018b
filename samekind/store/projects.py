"""The list of projects, and one project's state."""

import math
import re
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, TypeVar
from uuid import uuid4

import redis

from samekind import registry
from samekind.data.schema import Schema
from samekind.errors import ConflictError, InputError, NotFoundError, UnavailableError, quoted
from samekind.options import Options
from samekind.store import connection
from samekind.store.connection import DURABLE, PROJECTS_KEY
from samekind.store.segment_files import Files

T = TypeVar("T")
_ROOM_FOR_SHARDS = 0.7
"""Of Redis's memory limit. The rest is kept for answers and results."""
_MEMORY_SECONDS = 0.1
_FIRST_PAUSE, _LONGEST_PAUSE, _PAUSE_SHARE = 0.002, 0.1, 1 / 8
"""Between two looks at what is awaited: seconds, and a share of the time spent so far."""
_NAME = re.compile(r"\w[\w .-]{0,99}")
_parsed_schema = lru_cache(256)(Schema.from_json)
_parsed_options = lru_cache(256)(Options.model_validate_json)


class FencedError(Exception):
    """Another learner has taken the project over."""


@dataclass(frozen=True)
class State:
    """A project's state at one moment. `state["items"]` is a counter."""

    fields: dict[bytes, bytes]

    def __getitem__(self, counter: str) -> int:
        return int(self.fields.get(counter.encode(), 0))

    def text(self, field: str) -> str:
        return self.fields.get(field.encode(), b"").decode()

    @property
    def folder(self) -> str:
        """Where the project's segments are in the archive."""
        return self.text("folder") or self.text("uid")

    def standing(self) -> int:
        """The number of items, with each id once. A row in the backlog counts as a new item."""
        return max(self["items"] - self["repeated"], self["items"] - self["scored"])

    def has_fault(self, part: str) -> bool:
        return bool(self.text(f"fault_{part}"))

    def fault(self) -> str:
        """Those of all parts of the work, or an empty text."""
        found = sorted(self.fields.items())
        return "; ".join(cause.decode() for field, cause in found if field.startswith(b"fault_"))

    def lag(self) -> float:
        """How many seconds the oldest shard has waited."""
        return max(time.time() - self["waiting_since"] / 1000, 1e-3) if self["backlog_bytes"] else 0

    @cached_property
    def options(self) -> Options:
        return _parsed_options(self.fields[b"options"])

    @cached_property
    def schema(self) -> Schema:
        return _parsed_schema(self.fields[b"schema"])


@dataclass(frozen=True)
class ProjectStore:
    """One project's keys. They are named by uid, so a name can be used again after a deletion."""

    store: "Store"
    uid: str

    @property
    def redis(self) -> Any:
        return self.store.redis

    def key(self, name: str) -> str:
        return connection.project_key(self.uid, name)

    def run(self, script: str, *arguments: Any, extra_key: str = "", via: Any = None) -> Any:
        extra_key = extra_key or self.key("state")
        reply = connection.run_script(self.redis, script, self.uid, arguments, extra_key, via)
        if reply == b"no project":
            raise NotFoundError("the project has been deleted")
        if reply == b"fenced":
            raise FencedError
        return reply

    def state(self, fields: dict[bytes, bytes] | None = None) -> State:
        fields = self.redis.hgetall(self.key("state")) if fields is None else fields
        if not fields:
            raise NotFoundError("the project has been deleted")
        return State(fields)

    def configure(self, changes: dict[str, Any]) -> Options:
        while True:
            state = self.state()
            options = state.options.adjusted(changes)
            if self.run(
                "compare_and_set", "options", state.text("options"), options.model_dump_json()
            ):
                return options

    def report_fault(self, part: str, cause: str) -> None:
        """Shown in the status, and to whoever waits, until that part reports an empty cause."""
        self.run("report_fault", f"fault_{part}", cause)

    def wait(self, condition: Callable[[], T | None], seconds: float, what: str) -> T:
        for _ in attempts(seconds):
            if (result := condition()) is not None:
                return result
        cause = self.state().fault() or "are the workers running?"
        raise UnavailableError(f"still waiting for {what}: {cause}")


def attempts(seconds: float) -> Iterator[float]:
    """Yields the time spent, at first every few milliseconds and then less often."""
    start = time.monotonic()
    while True:
        spent = time.monotonic() - start
        yield spent
        if spent >= seconds:
            return
        time.sleep(min(_FIRST_PAUSE + spent * _PAUSE_SHARE, _LONGEST_PAUSE))


class Store:
    def __init__(self, redis_url: str, archive: str) -> None:
        self.redis = connection.connect(redis_url)
        self.files = Files(archive)
        self._memory_read_at, self._nearly_full = -math.inf, False

    def check_durability(self, vouched: bool = False) -> None:
        """Refuse a Redis that would drop what it has acknowledged, or that will not say.

        With `vouched`, the operator answers for the settings that cannot be read.
        """
        self.redis.ping()  # It raises while Redis reads its file, when INFO denies having one.
        info = self.redis.info()
        found = {
            "maxmemory-policy": info.get("maxmemory_policy", "noeviction"),
            "appendonly": "yes" if info.get("aof_enabled", 1) else "no",
        }
        try:
            found |= self.redis.config_get("*appendfsync*")
        except redis.ResponseError:
            found |= {name: DURABLE[name] for name in DURABLE.keys() - found if vouched}
        if info.get("cluster_enabled") or info.get("role", "master") != "master":
            raise InputError("Redis is a cluster or a replica; name a single primary")
        for name, needed in DURABLE.items():
            if name not in found:
                raise InputError(
                    f"Redis forbids CONFIG, so its {name} cannot be checked. If it syncs every "
                    "write to disk before it replies, say so with --redis-is-durable"
                )
            if found[name] != needed:
                raise InputError(
                    f"Redis has {name} {found[name]}, which can lose data; set it to {needed}"
                )

    def is_nearly_full(self) -> bool:
        """At its memory limit Redis would refuse answers too, and the scorers' writes."""
        if time.monotonic() > self._memory_read_at + _MEMORY_SECONDS:
            memory, self._memory_read_at = self.redis.info("memory"), time.monotonic()
            self._nearly_full = (
                0 < memory.get("maxmemory", 0) * _ROOM_FOR_SHARDS < memory["used_memory"]
            )
        return self._nearly_full

    def projects(self) -> dict[str, ProjectStore]:
        found = sorted(self.redis.hgetall(PROJECTS_KEY).items())
        return {name.decode(): ProjectStore(self, uid.decode()) for name, uid in found}

    def states(self) -> dict[ProjectStore, State]:
        """Of every project, in one round trip."""
        projects, read = self.projects().values(), self.redis.pipeline(transaction=False)
        for project in projects:
            read.hgetall(project.key("state"))
        return {
            p: State(fields) for p, fields in zip(projects, read.execute(), strict=True) if fields
        }

    def open(self, name: str) -> ProjectStore:
        if (uid := _NAME.fullmatch(name) and self.redis.hget(PROJECTS_KEY, name)) is None:
            raise NotFoundError(f"there is no project {quoted(name)}")
        return ProjectStore(self, uid.decode())

    def create(self, name: str, given: dict[str, Any]) -> ProjectStore:
        """May be repeated, as long as the options that are given agree with the project's."""
        if not _NAME.fullmatch(name):
            raise InputError(
                "a project's name is 1 to 100 letters, digits, spaces, '.', '_' or '-'"
            )
        registry.check(Options.of(**given))
        options, new = Options.of(**given), ProjectStore(self, uuid4().hex[:16])
        state = {"uid": new.uid, "options": options.model_dump_json(), "schema": "[]"}

        def create_if_absent(transaction: Any) -> None:
            if not transaction.hexists(PROJECTS_KEY, name):
                transaction.multi()
                transaction.hset(PROJECTS_KEY, name, new.uid)
                transaction.hset(new.key("state"), mapping=state)
                transaction.xgroup_create(new.key("shards"), "scorers", "0", mkstream=True)

        self.redis.transaction(create_if_absent, PROJECTS_KEY)
        project = self.open(name)
        existing = project.state().options
        for option in existing.differences(given):
            value = quoted(getattr(existing, option))
            raise ConflictError(f"project {name!r} already exists, with {option}={value}")
        return project
