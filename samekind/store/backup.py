"""Projects as one tar file: each one's Redis values at one moment, and its segments.

The last member holds a digest of the others, so a file that is cut short or damaged is refused.
"""

import hashlib
import re
import tarfile
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from samekind._util import codec
from samekind.errors import ConflictError, DamagedError, InputError, UnavailableError
from samekind.store import ownership
from samekind.store.archive import Archive, ReplacedError, segments_of
from samekind.store.connection import PASSING_KEYS, PROJECT_KEYS, PROJECTS_KEY
from samekind.store.projects import ProjectStore, Store

_PROJECT, _DIGEST = "project.msgpack", "sha256"
_MEMBER = re.compile(r"([0-9a-f]+)/(project\.msgpack|[\w-]+\.\w+\.parquet)")
_HOLD_SECONDS = 300
_KINDS = {
    name: text.partition(":")[0] for name, text in PROJECT_KEYS.items() if name not in PASSING_KEYS
}
_READS: dict[str, tuple[Any, ...]] = {
    "string": ("GET",),
    "hash": ("HGETALL",),
    "list": ("LRANGE", 0, -1),
    "set": ("SMEMBERS",),
    "sorted set": ("ZRANGE", 0, -1, "WITHSCORES"),
    "stream": ("XRANGE", "-", "+"),
}


def dump(projects: Mapping[str, ProjectStore], skip_damaged: bool = False) -> Iterator[bytes]:
    """The file, a piece at a time. Each segment is verified. The service goes on meanwhile."""
    digest = hashlib.sha256()
    for name, project in projects.items():
        for member, data in _members(name, project, skip_damaged):
            digest.update(member.encode() + data)
            yield _packed(member, data)
    yield _packed(_DIGEST, digest.hexdigest().encode()) + bytes(2 * tarfile.BLOCKSIZE)


def _packed(member: str, data: bytes) -> bytes:
    info = tarfile.TarInfo(member)
    info.size, info.mtime, info.mode = len(data), int(time.time()), 0o600
    return info.tobuf() + data + bytes(-len(data) % tarfile.BLOCKSIZE)


def _members(name: str, project: ProjectStore, skip_damaged: bool) -> Iterator[tuple[str, bytes]]:
    project.run("mark_wanted", "backup", _HOLD_SECONDS)  # No segments are joined while this lasts.
    held, read = time.monotonic(), project.redis.pipeline()
    for key, kind in _KINDS.items():
        read.execute_command(_READS[kind][0], project.key(key), *_READS[kind][1:])
    values = dict(zip(_KINDS, read.execute(), strict=True))
    project.state(values["state"])
    archive = Archive(project)
    for segment in segments_of(values["manifest"]):
        if time.monotonic() > held + _HOLD_SECONDS / 10:
            held = time.monotonic()
            project.run("mark_wanted", "backup", _HOLD_SECONDS)
        try:
            yield f"{project.uid}/{segment.name}", archive.content(segment)
        except DamagedError:
            if not skip_damaged:
                raise
            noted = project.redis.hget(project.key("damaged"), segment.name)
            values["damaged"] |= {segment.name.encode(): noted} if noted else {}
        except ReplacedError:
            raise UnavailableError("items were erased during the backup; run it again") from None
    plain = {key: list(value) if isinstance(value, set) else value for key, value in values.items()}
    yield f"{project.uid}/{_PROJECT}", codec.pack("backup", {"name": name, "values": plain})


def _read(path: Path) -> Iterator[tuple[str, str, bytes]]:
    """Each member's project uid, name and content. Ends with an error unless all is whole."""
    digest, damaged = hashlib.sha256(), f"{path} is not a samekind backup, or it is damaged"
    try:
        with tarfile.open(path, "r|*") as tar:
            for info in tar:
                data = tar.extractfile(info).read() if info.isfile() else b""  # type: ignore[union-attr]
                if info.name == _DIGEST and data == digest.hexdigest().encode():
                    return
                if not (match := _MEMBER.fullmatch(info.name)):
                    break
                digest.update(info.name.encode() + data)
                yield match[1], match[2], data
    except (tarfile.TarError, EOFError):
        pass
    raise InputError(damaged)


def restore(store: Store, path: Path, only: list[str]) -> list[str]:
    """Bring back the named projects, or all. The whole file is checked first; none is replaced."""
    found = {
        uid: codec.unpack("backup", data)["name"]
        for uid, name, data in _read(path)
        if name == _PROJECT
    }
    for name in set(only) - set(found.values()):
        raise InputError(f"{path} has no project {name!r}")
    found = {uid: name for uid, name in found.items() if name in only or not only}
    for name in store.projects().keys() & found.values():
        raise ConflictError(f"project {name!r} exists; delete it first, or name the others")
    # The uid stays, since tokens hold it. Its former folder may be another installation's.
    folders = {uid: ownership.new_folder(uid) for uid in found}
    try:
        for uid, name, data in _read(path):
            if uid in found and name == _PROJECT:
                store.files.make_folder(folders[uid])
                _write(ProjectStore(store, uid), folders[uid], **codec.unpack("backup", data))
            elif uid in found:
                store.files.write(folders[uid], name, data)
    except BaseException:
        for folder in set(folders.values()) - {state.folder for state in store.states().values()}:
            store.files.remove_folder(folder)
        raise
    return sorted(found.values())


def _write(project: ProjectStore, folder: str, name: str, values: dict[str, Any]) -> None:
    def write_if_absent(transaction: Any) -> None:
        if transaction.hexists(PROJECTS_KEY, name):
            raise ConflictError(f"project {name!r} was created during the restore")
        transaction.multi()
        transaction.unlink(*map(project.key, PROJECT_KEYS))
        for field, value in values.items():
            if value:
                _set(transaction, project.key(field), _KINDS[field], value)
        transaction.xgroup_create(project.key("shards"), "scorers", "0", mkstream=True)
        # Past any number that a running worker may remember from before the project was deleted.
        for counter in ("version", "epoch"):
            transaction.hincrby(project.key("state"), counter, int(time.time()))
        transaction.hset(project.key("state"), "folder", folder)
        transaction.hdel(project.key("state"), "scrub_ticket", "wanted_backup")
        transaction.hset(PROJECTS_KEY, name, project.uid)

    project.redis.transaction(write_if_absent, PROJECTS_KEY)


def _set(transaction: Any, key: str, kind: str, value: Any) -> None:
    if kind == "stream":
        for entry, fields in value:
            transaction.xadd(key, fields, entry)
    elif kind == "hash":
        transaction.hset(key, mapping=value)
    elif kind == "sorted set":
        transaction.zadd(key, dict(zip(value[::2], value[1::2], strict=True)))
    elif kind == "string":
        transaction.set(key, value)
    else:
        (transaction.rpush if kind == "list" else transaction.sadd)(key, *value)
