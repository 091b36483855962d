from fastapi import APIRouter
from pydantic import Field

from bot.conversations.remote import approving, views
from bot.web.api.caller import Body, Caller
from bot.web.shapes import Hex

router = APIRouter(prefix="/approvals", tags=["approvals"])


class Decision(Body):
    decision: approving.Verb
    text: str = Field("", max_length=1000)
    """The reason for a denial, or the answer to a question."""


@router.get("")
async def list_approvals(desk: Caller) -> list[views.Approval]:
    """The waiting cards that you can decide, and those of your own requests."""
    return [views.Approval.of(action) for action in await approving.waiting(desk)]


@router.get("/{id}")
async def get_approval(desk: Caller, id: Hex) -> views.Approval:
    return views.Approval.of(await approving.card(desk, id))


@router.post("/{id}")
async def decide_approval(desk: Caller, id: Hex, body: Decision) -> views.Approval:
    """As a click on the card does. One that needs more votes stays pending."""
    return views.Approval.of(await approving.decide(desk, id, body.decision, body.text))
