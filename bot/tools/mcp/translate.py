"""From MCP's tools to ours."""

from collections.abc import Awaitable, Callable
from functools import partial

from mcp import types

from bot.domain.tools import Effect, Output
from bot.tools.tool import Listed, Use

Caller = Callable[[types.Tool, Use], Awaitable[Output]]


def listed(server: str, definition: types.Tool, call: Caller) -> Listed:
    return Listed(
        name=f"{server}.{definition.name}",
        description=definition.description or definition.title or "",
        schema=definition.input_schema,
        rule=None,
        run=partial(call, definition),
        claimed_effect=_claimed_effect(definition),
    )


def _claimed_effect(tool: types.Tool) -> Effect | None:
    hints = tool.annotations
    if hints is None or (hints.read_only_hint is None and hints.destructive_hint is None):
        return None
    if hints.read_only_hint:
        return Effect.EGRESS if hints.open_world_hint else Effect.READ
    # In MCP, a tool that writes is destructive unless it says otherwise.
    return Effect.WRITE if hints.destructive_hint is False else Effect.DESTRUCTIVE
