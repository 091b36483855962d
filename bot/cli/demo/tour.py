"""The steps of the demo. Each claim on the screen is first checked against what really happened."""

import asyncio
import json
from contextlib import suppress
from pathlib import Path

from rich.console import Console
from rich.panel import Panel
from rich.rule import Rule
from rich.text import Text

from bot.app import App
from bot.channels.terminal.channel import TerminalChannel
from bot.channels.terminal.keyboard import Keyboard, converse, interactive, send
from bot.channels.terminal.screen import Screen
from bot.domain.chat import Post

_REPORT_SECONDS = 120
_WELCOME = (
    "An agent that a whole team shares in Slack and Discord. Here the terminal is the channel. "
    "The engine and its MCP server, a small ticket tracker, are real. Nothing is kept afterwards."
)
_SCRIPTED = "The model is scripted. Set ANTHROPIC_API_KEY or OPENAI_API_KEY for a real one."
_FREE_PLAY = """\
Go on chatting, or press Ctrl-D to leave. Some things to try:
  open a ticket: Dark mode    then /approve or /deny
  /as guest                   then: list the tickets
  !status, !help, /help"""
_NEXT = (
    "Next: set up with `threadhand init`, try it with `threadhand chat`, and go live with `threadhand run`."
)


class StepMissed(Exception):
    pass


class Stage(Screen):
    """A screen that notices what the engine puts on it."""

    def __init__(self, console: Console) -> None:
        super().__init__(console)
        self.posted = asyncio.Event()
        self.whispered = False

    async def show(self, id: str, post: Post, card: int) -> None:
        await super().show(id, post, card)
        if post.draft is None:
            self.posted.set()

    async def whisper(self, to: str, text: str) -> None:
        await super().whisper(to, text)
        self.whispered = True


class Tour:
    def __init__(self, channel: TerminalChannel, stage: Stage, journal: Path) -> None:
        self._channel = channel
        self._stage = stage
        self._journal = journal
        self._searches = 0
        self.left = False

    def introduce(self, model: str | None) -> None:
        about = Text(f"The model is {model}.") if model else Text(_SCRIPTED, "yellow")
        title = Text("Threadhand", "bold magenta")
        self._stage.write(Panel(Text.assemble(_WELCOME, "\n\n", about), title=title, padding=(1, 2)))

    async def approval(self, app: App) -> None:
        try:
            await self._member_asks(app)
            await self._owner_decides(app)
        except EOFError:
            self.left = True

    async def _member_asks(self, app: App) -> None:
        await self._channel.enter("/as member")
        self._step(1, "A member asks")
        await self._play(app, "What is broken in checkout?")
        self._confirm(self._calls("search") > 0, "tracker.search is a read, so it ran at once.")

        self._step(2, "A write waits for approval")
        await self._play(app, "Open a ticket: Coupon codes are rejected at checkout")
        self._confirm(self._held(), "tracker.create is held. The card shows exactly what would run.")

        self._step(3, "The member tries to approve it")
        await self._play(app, "/approve")
        self._confirm(self._held() and self._stage.whispered, "Refused. Only an owner can decide.")

    async def _owner_decides(self, app: App) -> None:
        await self._channel.enter("/as owner")
        self._step(4, "An owner decides")
        if interactive():
            await self._stage.note("You are the owner now. In Slack and Discord, this is a button.")
            keyboard = Keyboard(self._channel, app.idle)
            while self._card_open():
                await keyboard.take_line("type /approve (or /deny)")
                await app.idle()
        else:
            await self._play(app, "/approve")
        if interactive() and not self._calls("create"):
            self._confirm(True, "It was not approved, so it never ran.")
        else:
            self._confirm(self._calls("create") == 1, "The call ran once, with the arguments on the card.")

    def introduce_schedule(self) -> None:
        self._step(5, "A schedule reports")
        self._stage.write(
            Text("The engine restarts, with a standup report in its config that is due now.", "dim")
        )
        self._stage.posted.clear()
        self._searches = self._calls("search")

    async def report(self, app: App) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._stage.posted.wait(), _REPORT_SECONDS)
        await app.idle()
        reported = self._stage.posted.is_set() and self._calls("search") > self._searches
        self._confirm(reported, "The schedule ran by itself and posted its report.")
        if interactive():
            self._stage.write(Rule(Text("Your turn", "bold"), align="left", style="dim"))
            await self._stage.note(_FREE_PLAY)
            await converse(self._channel, app.idle)
        self._stage.write(Text(_NEXT))

    async def _play(self, app: App, line: str) -> None:
        if interactive():
            await Keyboard(self._channel, app.idle).offer(line)
        else:
            await send(self._channel, line)
        await app.idle()

    def _step(self, number: int, title: str) -> None:
        self._stage.write(Rule(Text(f"{number}/5  {title}", "bold"), align="left", style="dim"))

    def _confirm(self, happened: bool, claim: str) -> None:
        if not happened:
            raise StepMissed(f"The demo stopped, because this did not happen: {claim}")
        self._stage.write(Text(f"✓ {claim}", "green"))

    def _card_open(self) -> bool:
        return any(waiting.button("/approve") for waiting in self._channel.buttons)

    def _held(self) -> bool:
        return self._card_open() and not self._calls("create")

    def _calls(self, tool: str) -> int:
        return sum(json.loads(line)["tool"] == tool for line in self._journal.read_text().splitlines())
