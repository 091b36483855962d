"""`threadhand chat`: the configured agent, in the terminal."""

import os
import sys
from pathlib import Path

from rich.console import Console

from bot.app import App
from bot.channels.terminal.channel import TerminalChannel
from bot.channels.terminal.keyboard import converse, interactive
from bot.channels.terminal.people import kept_apart, local_people
from bot.channels.terminal.screen import Screen
from bot.cli.logs import log_beside_screen
from bot.cli.process import serve
from bot.config.load import load
from bot.config.settings import Settings


def chat(config: Path) -> None:
    settings = for_terminal(load(config))
    log_beside_screen(settings)
    channel = open_terminal(settings, Screen(Console(file=sys.stdout)))
    app = App(settings, [channel], os.environ)

    async def session() -> None:
        if interactive():
            await channel.screen.note(f"Talking to {settings.model.name}. /help lists the commands.")
        await converse(channel, app.idle)

    serve(app, session, prompts=True)


def for_terminal(settings: Settings) -> Settings:
    return kept_apart(settings, settings.data_dir / "chat")


def open_terminal(settings: Settings, screen: Screen) -> TerminalChannel:
    return TerminalChannel(screen, local_people(), settings.data_dir / "buttons.json")
