"""The connection to a running service, and what concerns all of its projects."""

import getpass
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import httpx

from samekind._util import codec
from samekind.client.http import Connection
from samekind.client.remote_project import RemoteProject as RemoteProject
from samekind.client.remote_project import cut_off
from samekind.options import Options


class Client:
    """`url` and `token` default to SAMEKIND_URL and SAMEKIND_TOKEN, then to the local server.

    A call keeps trying for `timeout` seconds while the service is down or behind.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        labeler: str | None = None,
        timeout: float = 120.0,
    ) -> None:
        self.labeler = labeler or getpass.getuser()
        self.connection = Connection(url, token, timeout)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.connection.http.close()

    def projects(self) -> list[str]:
        return self.connection.request("GET", "/v1/projects").json()["projects"]

    def workers(self) -> dict[str, Any]:
        """The scorers with the rows that each has scored, their limits, and the learners."""
        return self.connection.request("GET", "/v1/workers").json()

    def scale(self, min: int | None = None, max: int | None = None) -> dict[str, Any]:
        """Set the least and the most scorers. Returns `workers`."""
        return self.connection.request("PUT", "/v1/workers", json={"min": min, "max": max}).json()

    def erasures(self) -> dict[str, Any]:
        """How many deleted `projects` are not yet wholly erased, and what is `left` of them."""
        return self.connection.request("GET", "/v1/erasures").json()

    def backup(
        self, path: str | Path, projects: Sequence[str] = (), skip_damaged: bool = False
    ) -> None:
        """Write the named projects, or all, to a file for `samekind restore`.

        Every segment is verified, and a damaged one is an error unless `skip_damaged`.
        """
        params = {"project": list(projects), "skip_damaged": skip_damaged}
        response = self.connection.request("GET", "/v1/backup", params=params, stream=True)
        try:
            with codec.replacing(path) as file:
                os.fchmod(file.fileno(), 0o600)
                file.writelines(response.iter_bytes())
        except httpx.TransportError as error:
            names = () if skip_damaged else projects or self.projects()
            raise cut_off("backup", error, map(self.project, names)) from None
        finally:
            response.close()

    def redeem(self, link: str, name: str) -> str:
        """The token that an invite link gives."""
        body = {"code": link.rpartition("=")[2], "name": name}
        return self.connection.request("POST", "/v1/redemptions", json=body).json()["token"]

    def project(self, name: str) -> RemoteProject:
        return RemoteProject(self, name)

    def create_project(self, name: str, **options: Any) -> RemoteProject:
        """Takes `Learner`'s options, and may be repeated with the same."""
        project = self.project(name)
        project.request("PUT", "", json=Options.of(**options).model_dump(include=set(options)))
        return project

    def delete_project(self, name: str) -> None:
        """Erase a project's items, answers and models.

        If that cannot be finished in time, the error says what is left, and the erasure goes on.
        """
        project = self.project(name)
        project.request("DELETE", "", params=project.waiting())
