"""Invitations, and the tokens that they are redeemed for. Only digests of either are stored."""

import hashlib
import json
import secrets
import time
from itertools import count
from typing import Any, Literal, NamedTuple

from samekind.errors import NotFoundError, UnauthorizedError
from samekind.store.projects import ProjectStore, Store

Role = Literal["admin", "producer", "labeler"]
OWNER = "owner"


class Principal(NamedTuple):
    role: Role
    name: str
    project: str | None = None
    """None for the server's own token, which reaches every project."""


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _new_secret(project: ProjectStore) -> str:
    return f"{project.uid}.{secrets.token_urlsafe(24)}"


def _project_of(store: Store, secret: str) -> ProjectStore:
    uid = secret.partition(".")[0]
    return ProjectStore(store, uid if uid.isascii() and uid.isalnum() else "none")


def invite(project: ProjectStore, name: str, role: Role) -> dict[str, str]:
    code = _new_secret(project)
    entry = {"role": role, "project": name, "time": time.time()}
    project.redis.hset(project.key("invites"), _digest(code), json.dumps(entry))
    return {"id": _digest(code), "code": code}


def invites(project: ProjectStore) -> list[dict[str, Any]]:
    holders = [json.loads(entry) for entry in project.redis.hvals(project.key("tokens"))]
    found = [
        {"id": id_.decode(), **json.loads(entry)}
        for id_, entry in project.redis.hgetall(project.key("invites")).items()
    ]
    for entry in found:
        entry["names"] = sorted(each["name"] for each in holders if each["invite"] == entry["id"])
    return sorted(found, key=lambda entry: entry["time"])


def revoke(project: ProjectStore, id_: str) -> None:
    """Also ends every token that the invitation gave."""
    if not project.redis.hdel(project.key("invites"), id_):
        raise NotFoundError("there is no such invitation")


def redeem(store: Store, code: str, name: str) -> str:
    """A token under a name that nobody else in the project has."""
    project = _project_of(store, code)
    if not store.redis.hexists(project.key("invites"), _digest(code)):
        raise UnauthorizedError("this invitation is not valid, or has been revoked")
    for number in count(1):
        unique = name if number == 1 else f"{name} ({number})"
        if unique != OWNER and store.redis.sadd(project.key("names"), unique):
            break
    token, entry = _new_secret(project), {"invite": _digest(code), "name": unique}
    store.redis.hset(project.key("tokens"), _digest(token), json.dumps(entry))
    return token


def identify(store: Store, token: str) -> Principal | None:
    project = _project_of(store, token)
    holder = json.loads(store.redis.hget(project.key("tokens"), _digest(token)) or "null")
    stored = holder and store.redis.hget(project.key("invites"), holder["invite"])
    if not stored:
        return None
    invitation = json.loads(stored)
    return Principal(invitation["role"], holder["name"], invitation["project"])
