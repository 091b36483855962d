from __future__ import annotations

import asyncio
import sys
import threading
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from bot.plugin import Context, Event, ToolFailed, TurnEnded, TurnStarted, hook, tool

keys, heard = [], []
release, cancelled = threading.Event(), threading.Event()


class Item(BaseModel):
    name: str


@tool(effect="read")
async def order(context: Context, items: list[Item], json: Annotated[int, Field(gt=0)] = 1) -> list[str]:
    """Order things.

    Args:
        items: What to order,
            in full.
    """
    context.store.set("last", items)
    return [context.speaker.person, context.store.get("last")[0]["name"] * json]


@tool(effect="local")
def keep(context: Context, where: str, value: str | None = None):
    """Keep a value, or read it."""
    store = getattr(context, where)
    return store.set("key", value) if value else store.get("key", "nothing")


@tool
def pay(context: Context) -> str:
    """Breaks the first time."""
    keys.append(context.idempotency_key)
    if len(keys) == 1:
        raise ConnectionError("password=hunter2")
    return "Paid."


@tool(effect="read")
async def fail(how: Literal["politely", "exit", "cancel"]) -> None:
    """Fails."""
    if how == "exit":
        sys.exit("hunter2")
    raise ToolFailed("Out of stock.") if how == "politely" else asyncio.CancelledError


@tool(effect="read", timeout=0.3)
async def hang() -> None:
    """Never returns."""
    try:
        await asyncio.Event().wait()
    finally:
        cancelled.set()


@hook
async def blocks(event: TurnStarted) -> None:
    release.wait()


@hook
def raises(event: Event) -> None:
    heard.append(type(event).__name__)
    raise SystemExit


@hook
async def ended(event: TurnEnded) -> None:
    heard.append(event.text)
