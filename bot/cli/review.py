"""`threadhand tools review`: the operator says what each undescribed tool does."""

import asyncio
import logging
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from rich.console import Console
from rich.padding import Padding

from bot.channels.terminal.render import plain
from bot.cli.logs import log_to_stderr
from bot.cli.save_effects import save_effects
from bot.config.load import load
from bot.config.settings import Settings
from bot.domain.errors import SetupError
from bot.domain.tools import Effect
from bot.policy import Policy
from bot.tools.mcp.servers import open_servers, shared_servers
from bot.tools.tool import Listed

_GUIDE = """\
Proposals come from each server's annotations, which are only its own claim.
Confirm one only if you know that it is true: a read runs with no approval.

  read         only looks things up
  local        changes only the conversation's own files
  egress       sends data out, as fetching a URL does
  write        changes something elsewhere; held for an owner by default
  destructive  cannot be undone; always held

Press Enter to confirm, or type another effect, or skip. Ctrl-D saves and ends."""


def review(config: Path) -> bool:
    """Whether every tool now has an effect."""
    settings = load(config)
    if not settings.mcp:
        raise SetupError(f"{config} names no MCP server. Add an [mcp.NAME] table with its command or url.")
    log_to_stderr(settings, logging.WARNING)
    tools = [*asyncio.run(_list_tools(settings)), *_signed_in_tools(settings)]
    policy = Policy(settings)
    undescribed = [tool for tool in tools if not policy.rule_for(tool.name, tool.claimed_effect).described]
    effects = _interview(undescribed) if undescribed else {}
    if not undescribed:
        print(f"Nothing to review: {len(tools)} tools found, none undescribed.")
    elif effects:
        save_effects(config, effects)
        print(f"\nSaved {len(effects)} of {len(undescribed)} in {config}. It needs no restart.")
    else:
        print("\nNothing was changed.")
    if silent := set(shared_servers(settings)) - {tool.name.partition(".")[0] for tool in tools}:
        raise SetupError(
            f"No tools came from {', '.join(sorted(silent))}. Check its command or url in {config}."
        )
    return len(effects) == len(undescribed)


async def _list_tools(settings: Settings) -> Sequence[Listed]:
    async with open_servers(settings, os.environ) as tools:
        return tools()


def _signed_in_tools(settings: Settings) -> Sequence[Listed]:
    """A server that takes a sign-in lists its tools only to an account, so they come from the store."""
    if not any(server.sign_in for server in settings.used_servers.values()):
        return ()
    from bot.features.sign_in.offering import learned
    from bot.store.database import database_of

    try:
        with database_of(settings) as session, session.snapshot() as conn:
            return learned(conn, settings)
    except SetupError as error:
        print(f"The tools of servers with sign_in are left out. {error}")
        return ()


def _interview(tools: Sequence[Listed]) -> dict[str, Effect]:
    console, effects = Console(), {}
    with suppress(EOFError, KeyboardInterrupt):
        print(_GUIDE)
        for number, tool in enumerate(tools, 1):
            console.print(plain(f"\n{tool.name} ({number} of {len(tools)})", "bold"))
            console.print(Padding.indent(plain(tool.description.strip() or "No description."), 2))
            if effect := _ask(tool):
                effects[tool.name] = effect
    return effects


def _ask(tool: Listed) -> Effect | None:
    proposed = tool.claimed_effect or Effect.WRITE
    source = "The server claims" if tool.claimed_effect else "No annotations, so"
    answers = {"": proposed, "y": proposed, "yes": proposed, "s": None, "skip": None}
    answers |= {effect.value: effect for effect in Effect}
    while (answer := input(f"  {source} [{proposed}]: ").strip().lower()) not in answers:
        print(f"  Press Enter for {proposed}, or type one of: {', '.join(Effect)}, skip.")
    return answers[answer]
