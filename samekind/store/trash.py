"""Erasing a whole project: it is unlisted at once, and its files go as soon as they can."""

import hashlib
from typing import Any

from samekind.errors import NotFoundError, UnavailableError
from samekind.store import connection, scrub
from samekind.store.connection import DELETED_KEY, PROJECTS_KEY, SCRUB_KEY, TRASH_KEY
from samekind.store.projects import Store, attempts


def _digest(name: str) -> bytes:
    """The name is to be erased too."""
    return hashlib.sha256(name.encode(errors="replace")).hexdigest().encode()


def delete(store: Store, name: str, seconds: float) -> None:
    """Returns once all is erased. After a timeout the job goes on, and this may be repeated."""

    def unlist(transaction: Any) -> None:
        project = store.open(name)
        folder = project.state().folder
        transaction.multi()
        transaction.hdel(PROJECTS_KEY, name)
        transaction.unlink(*map(project.key, connection.PROJECT_KEYS))
        transaction.sadd(TRASH_KEY, folder)
        transaction.hset(DELETED_KEY, folder, _digest(name))

    try:
        store.redis.transaction(unlist, PROJECTS_KEY)
    except NotFoundError:
        if _digest(name) not in store.redis.hvals(DELETED_KEY):
            raise
    for _ in attempts(seconds):
        empty(store)
        scrub.advance(store.redis)
        if _digest(name) not in store.redis.hvals(DELETED_KEY):
            return
    left = pending(store)["left"]
    raise UnavailableError(f"the project is deleted, but its erasure will go on: {left}")


def empty(store: Store) -> None:
    """Take each deleted project a step further. One that fails holds up no other."""
    client = store.redis
    for folder in map(bytes.decode, client.smembers(TRASH_KEY)):
        try:
            store.files.remove_folder(folder)
        except OSError as error:
            client.hset(SCRUB_KEY, "trash_cause", str(error))
            continue
        _remove_keys(store, folder.partition("-")[0])
        removed = client.pipeline().hset(SCRUB_KEY, "trash_ticket", scrub.draw_ticket(client))
        removed.srem(TRASH_KEY, folder).hdel(SCRUB_KEY, "trash_cause").execute()
    read = client.pipeline().hkeys(DELETED_KEY).smembers(TRASH_KEY).hget(SCRUB_KEY, "trash_ticket")
    deleted, unremoved, ticket = read.execute()
    if (done := set(deleted) - unremoved) and not scrub.unserved(client, int(ticket or 0)):
        client.hdel(DELETED_KEY, *done)


def _remove_keys(store: Store, uid: str) -> None:
    """Those that expire, and any written late. A project that was restored meanwhile keeps its."""
    state = connection.project_key(uid, "state")

    def remove(transaction: Any) -> None:
        keys = list(transaction.scan_iter(connection.project_key(uid, "*"), 10_000))
        if keys and not transaction.exists(state):
            transaction.multi()
            transaction.unlink(*keys)

    store.redis.transaction(remove, PROJECTS_KEY)


def pending(store: Store) -> dict[str, Any]:
    """How many deleted projects are not yet wholly erased, and what is left of them."""
    client = store.redis
    cause, ticket = client.hmget(SCRUB_KEY, "trash_cause", "trash_ticket")
    left = scrub.unserved(client, int(ticket or 0))
    if client.scard(TRASH_KEY):
        left = "the segments are not yet removed" + (f": {cause.decode()}" if cause else "")
    return {"projects": client.hlen(DELETED_KEY) if left else 0, "left": left}
