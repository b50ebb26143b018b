"""The doorway to Redis: connections, key names and scripts."""

from functools import cache, lru_cache
from importlib.resources import files
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from samekind.kinds import KINDS

FORMAT_KEY = "samekind:format"
PROJECTS_KEY = "samekind:projects"
HOME_KEY = "samekind:home"
TRASH_KEY = "samekind:trash"
DELETED_KEY = "samekind:deleted"
SCRUB_KEY = "samekind:scrub"
WORKERS_KEY = "samekind:workers"
SCORED_KEY = "samekind:scored"
SCALE_KEY = "samekind:scale"
SCORERS_CHANNEL = "samekind:wake-scorers"
LEARNERS_CHANNEL = "samekind:wake-learners"

DURABLE = {
    "maxmemory-policy": "noeviction",
    "appendonly": "yes",
    "appendfsync": "always",
    "no-appendfsync-on-rewrite": "no",
}
"""The settings under which Redis keeps what it has acknowledged, even through a power cut."""
ANSWER_SECONDS = (1, 2, 5, 10, 20, 60, 300)
"""The buckets in which the time from a lease to its answer is counted."""

PROJECT_KEYS = {
    "state": "hash: options, schema, counters, and how far the learner has come",
    "shards": "stream: batches that wait for a scorer",
    "payloads": "hash: the bytes of those shards",
    "manifest": "hash: the archive's segments",
    "damaged": "hash: those of them that were found damaged",
    "sources": "hash: digest of a source's key -> the runs of sequence numbers that its rows got",
    "summaries": "list: what scorers have sent since the snapshot",
    "snapshot": "string: the working set",
    "results": "hash: the model, the view, and what people are shown",
    "classifier": "hash: its name -> the model's classifier, which is large and seldom changes",
    "superseded": "hash: number of a block of rows -> a bit for each whose id came again",
    "scans": "hash: how far each sweep, export or search has come",
    "scan_data": "hash: their tasks, and the results of their parts",
    "log": "list: the answer log",
    "answered": "hash: question -> its standing answer",
    "late": "set: question and labeler of each late answer",
    "questions": "hash: every question that is ready or was handed out",
    "items": "hash: the items of those questions",
    "kept": "set: questions and items that were handed out, and so stay",
    "ready": "sorted set: the planned questions, best first",
    "leases": "sorted set: open questions, by the end of their lease",
    "recent": "list: the items last asked about",
    "issued": "sorted set: the times of the last hour's questions",
    "labelers": "sorted set: when each labeler last asked",
    "requested": "sorted set: questions for a review or a second opinion, oldest first",
    "skipped": "set: question and labeler, for each who must not get it",
    "notes": "hash: why each flagged item was flagged",
    "history": "hash: the estimated quality by number of answers",
    "invites": "hash: digest of a code -> its role",
    "tokens": "hash: digest of a token -> its invitation and name",
    "names": "set: the names that tokens have been given",
    "erasures": "list: erasures that are under way",
}
PASSING_KEYS = "scans", "scan_data"
"""They mean nothing without the processes that wait for them, so no backup has them."""


def connect(url: str) -> Any:
    pool = redis.BlockingConnectionPool.from_url(
        url,
        max_connections=256,
        protocol=2,  # Reply shapes differ between protocols.
        socket_timeout=30,
        socket_read_size=1 << 18,
        # One retry replaces a connection that a restart has closed. Every script may be repeated.
        retry=Retry(NoBackoff(), 1),
    )
    return redis.Redis(connection_pool=pool)


def project_key(uid: str, name: str) -> str:
    return f"samekind:{{{uid}}}:{name}"


@cache
def _script(client: Any, name: str) -> Any:
    names = [*PROJECT_KEYS, "workers", "scrub", "extra"]
    keys = ", ".join(f"{key} = KEYS[{index}]" for index, key in enumerate(names, 1))
    channels = f"local SCORERS, LEARNERS = '{SCORERS_CHANNEL}', '{LEARNERS_CHANNEL}'"
    buckets = f"local ANSWER_SECONDS = {{{', '.join(map(str, ANSWER_SECONDS))}}}"
    spans = ", ".join(
        f"['{kind.name}'] = {{first = {span.start + 1}, last = {span.stop or 'nil'}}}"
        for kind in KINDS.values()
        for span in [kind.subject_span]
    )
    constants = channels, buckets, f"local SUBJECT_SPANS = {{{spans}}}"
    folder = files(__package__) / "lua"
    scripts = [(folder / f"{part}.lua").read_text() for part in ("prelude", name)]
    return client.register_script("\n".join([f"local key = {{{keys}}}", *constants, *scripts]))


@lru_cache(1024)
def _keys(uid: str) -> tuple[bytes, ...]:
    return tuple(project_key(uid, key).encode() for key in PROJECT_KEYS)


def run_script(client: Any, name: str, uid: str, arguments: Any, extra_key: str, via: Any) -> Any:
    """Every script gets all of a project's keys, by name, in the table `key`."""
    return _script(client, name)([*_keys(uid), WORKERS_KEY, SCRUB_KEY, extra_key], arguments, via)
