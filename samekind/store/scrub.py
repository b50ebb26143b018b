"""Redis's own files keep deleted data until they are written anew. This sees to that.

Whoever has deleted something draws a ticket. It is served once a rewrite that began later has
succeeded, whoever began it. All progress is in Redis, so any process can carry on.
"""

import json
import time
from typing import Any

import redis

from samekind.store.connection import SCRUB_KEY

_RETRY_SECONDS = 3.0
"""Each try forks Redis, so one that failed is not repeated at once."""
_FILES = {
    "append-only file": ("aof_rewrites", "aof_last_bgrewrite_status", "BGREWRITEAOF"),
    "snapshot": ("rdb_saves", "rdb_last_bgsave_status", "BGSAVE"),
}
"""The fields of INFO that count the rewrites begun and give the last outcome, and the command."""


def draw_ticket(client: Any) -> int:
    return client.hincrby(SCRUB_KEY, "drawn", 1)


def unserved(client: Any, ticket: int) -> str | None:
    """What is left to do for this ticket, and why."""
    served, cause = client.hmget(SCRUB_KEY, "served", "cause")
    if int(served or 0) >= ticket:
        return None
    return "Redis's files are not yet rewritten" + (f": {cause.decode()}" if cause else "")


def advance(client: Any) -> bool:
    """Take the next step without waiting for it. Returns whether a rewrite is under way."""
    drawn, served, stored, failed_at = client.hmget(
        SCRUB_KEY, "drawn", "served", "round", "failed_at"
    )
    if int(served or 0) >= int(drawn or 0):
        return False
    info, round_ = client.info(), json.loads(stored or "{}")
    if round_.get("run_id") != info["run_id"]:  # The counts start anew with Redis.
        files = list(_FILES) if _writes_snapshots(client, info) else ["append-only file"]
        begun = {file: info[_FILES[file][0]] for file in files}
        round_ = {"run_id": info["run_id"], "ticket": int(drawn), "begun": begun}
        client.hset(SCRUB_KEY, "round", json.dumps(round_))
    busy = ("aof_rewrite_in_progress", "aof_rewrite_scheduled", "rdb_bgsave_in_progress")
    if any(info[field] for field in busy):
        return True
    for file, before in round_["begun"].items():
        count, outcome, command = _FILES[file]
        if info[count] > before and info[outcome] == "ok":
            continue
        if time.time() < float(failed_at or 0) + _RETRY_SECONDS:
            return False
        if info[count] > before:
            _note_failure(client, f"writing its {file} failed; see Redis's log")
        return _begin(client, command)
    done = client.pipeline().hset(SCRUB_KEY, "served", round_["ticket"])
    done.hdel(SCRUB_KEY, "round", "cause", "failed_at").execute()
    return round_["ticket"] < int(drawn)


def _writes_snapshots(client: Any, info: dict[str, Any]) -> bool:
    try:
        return bool(info["rdb_saves"] or client.config_get("save")["save"])
    except redis.ResponseError:
        return True  # It will not say, and by default it does.


def _begin(client: Any, command: str) -> bool:
    try:
        client.execute_command(command)
    except redis.ResponseError as error:
        if "in progress" in str(error) or "child process" in str(error):
            return True  # Someone else was first.
        _note_failure(client, f"Redis refuses {command}; allow it, or have it run ({error})")
        return False
    return True


def _note_failure(client: Any, cause: str) -> None:
    client.hset(SCRUB_KEY, mapping={"cause": cause, "failed_at": time.time()})
