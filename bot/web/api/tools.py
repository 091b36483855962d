import json
from typing import Annotated, Any

from fastapi import APIRouter, Response
from pydantic import Field

from bot.conversations.remote import calling, views
from bot.conversations.remote.once import Once
from bot.web.api.caller import LASTING, UNFINISHED, Caller, IdempotencyKey, Key, Waiting, outcome
from bot.web.shapes import LARGEST_ID

router = APIRouter(prefix="/tools", tags=["tools"])


class ToolCall(Waiting):
    arguments: dict[str, Any] = Field(default_factory=dict)
    conversation: Annotated[int, Field(strict=True, ge=1, le=LARGEST_ID)] | Key | None = None
    """The id of a conversation that you can see, or your own key. Without one, the call gets a new one."""
    dry_run: bool = False


@router.get("")
async def list_tools(desk: Caller) -> list[views.Tool]:
    """Those that your tier may call."""
    return calling.listed(desk)


@router.get("/{name:path}")
async def describe_tool(desk: Caller, name: str) -> views.Tool:
    return calling.described(desk, name)


@router.post("/{name:path}", responses=UNFINISHED, dependencies=[LASTING])
async def call_tool(
    desk: Caller, name: str, body: ToolCall, response: Response, idempotency_key: IdempotencyKey = None
) -> views.Progress:
    """Call it with no model, under the same policy. A held call makes a card."""
    arguments = json.dumps(body.arguments)
    start = await calling.prepare(desk, name, arguments, body.conversation, dry_run=body.dry_run)
    once = Once(desk.person, idempotency_key, ["call", name, body.model_dump(exclude={"wait"})])
    sent = await desk.services.db.attempt(once.send, start, desk.services.now())
    return await outcome(desk, sent, body.wait, response)
