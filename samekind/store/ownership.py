"""An installation writes and removes only in its own folders of the archive.

A new or a restored project gets a folder that nobody else knows. A copy of a data folder knows the
original's, so before it does anything else it copies the segments into folders of its own.
"""

from contextlib import suppress
from logging import WARNING
from uuid import uuid4

from samekind._util import codec, logs
from samekind.data.tables import SEQ
from samekind.errors import InputError
from samekind.store.archive import Archive
from samekind.store.connection import FORMAT_KEY, HOME_KEY, TRASH_KEY
from samekind.store.projects import ProjectStore, Store
from samekind.store.segment_files import claim_file


def new_folder(uid: str) -> str:
    return f"{uid}-{uuid4().hex[:12]}"


def settle(store: Store, home: str | None, is_private: bool) -> None:
    """Make the stored data this installation's own, in the present format.

    `home` is the data folder's identity, and None with an external Redis.
    `is_private` means that the archive is inside the data folder, and so is copied with it.
    """
    client = store.redis
    client.set(FORMAT_KEY, codec.FORMAT, nx=True)
    codec.check_format(stored := int(client.get(FORMAT_KEY)), "the stored data")
    client.hsetnx(HOME_KEY, "id", uuid4().hex)
    id_, former_home, former_archive = (
        (value or b"").decode() for value in client.hmget(HOME_KEY, "id", "home", "archive")
    )
    archive = store.files.identity()
    shares_archive = not is_private and (
        former_archive == archive or "" in (former_archive, archive)
    )
    is_copy = shares_archive and home is not None and former_home not in ("", home)
    if stored == 1 or (home is not None and (former_home, former_archive) != (home, archive)):
        is_found = _holds_our_folders(store)
        if is_copy and not is_found:
            raise InputError(
                "the data folder was copied or moved, and --archive lacks its segments"
            )
        if is_copy:
            client.delete(TRASH_KEY)  # Those folders are the original's to remove.
        for project in store.projects().values() if is_found else ():
            is_disputed = stored == 1 and not is_private and not _claim(project, f"{id_} {home}")
            if is_copy or is_disputed:
                _move_out(project)
            store.files.make_private(project.state().folder)
        if is_found and home is not None:  # A start with a wrong --archive settles nothing.
            client.hset(HOME_KEY, mapping={"home": home, "archive": archive})
    client.set(FORMAT_KEY, codec.FORMAT)


def _holds_our_folders(store: Store) -> bool:
    folders = [state.folder for state in store.states().values() if state["scored"]]
    return not folders or any(map(store.files.has_folder, folders))


def _claim(project: ProjectStore, claimant: str) -> bool:
    """Format 1 named a folder by the project's uid, which its copies have too."""
    files, folder = project.store.files, project.state().folder
    with suppress(FileNotFoundError):
        return files.read("", claim_file(folder)) == claimant.encode()
    if _holds_later_rows(project):
        return False
    files.write("", claim_file(folder), claimant.encode())
    return True


def _holds_later_rows(project: ProjectStore) -> bool:
    """Whether the folder has rows that this installation was never given."""
    files, archive = project.store.files, Archive(project)
    for name in set(files.names(archive.folder)) - {s.name for s in archive.segments()}:
        with suppress(OSError, ValueError, KeyError):  # What a failed write left is no evidence.
            last = files.read_columns(archive.folder, name, [SEQ])[SEQ][-1].as_py()
            if last >= project.state()["next_seq"]:
                return True
    return False


def _move_out(project: ProjectStore) -> None:
    files, archive, new = project.store.files, Archive(project), new_folder(project.uid)
    try:
        files.make_folder(new)
        for segment in archive.segments():
            with suppress(FileNotFoundError):  # The original has replaced it. It shows as damaged.
                files.write(new, segment.name, files.read(archive.folder, segment.name))
    except BaseException:
        files.remove_folder(new)
        raise
    if not project.run("move_out", archive.folder, new):
        files.remove_folder(new)  # Another process of this installation was first.
        return
    advice = "this is a copy, and now has its own segments; if it was moved, remove the old folder"
    logs.event(WARNING, advice, old=archive.folder, new=new)
