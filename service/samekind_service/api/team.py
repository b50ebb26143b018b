"""Routes for invitations."""

from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel, Field

from samekind.store import access
from samekind_service.api.context import AsAdmin, Caller, Service

router = APIRouter(prefix="/v1", tags=["team"])
open_router = APIRouter(prefix="/v1", tags=["team"])


class Invite(BaseModel):
    role: access.Role = "labeler"


class Redemption(BaseModel):
    code: str = Field(max_length=200)
    name: str = Field(max_length=100, pattern=r"\S")


@open_router.post("/redemptions")
def redeem_invite(service: Service, redemption: Redemption) -> dict[str, str]:
    return {"token": access.redeem(service.store, redemption.code, redemption.name.strip())}


@router.get("/me")
async def who_am_i(caller: Caller) -> dict[str, Any]:
    return caller._asdict()


@router.post("/projects/{project}/invites")
def create_invite(handle: AsAdmin, project: str, invite: Invite) -> dict[str, str]:
    """The code is shown only here."""
    return access.invite(handle, project, invite.role)


@router.get("/projects/{project}/invites")
def list_invites(handle: AsAdmin) -> dict[str, Any]:
    return {"invites": access.invites(handle)}


@router.delete("/projects/{project}/invites/{invite}", status_code=204)
def revoke_invite(handle: AsAdmin, invite: str) -> None:
    access.revoke(handle, invite)
