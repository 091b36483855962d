"""`threadhand demo --web`: the console, on two weeks of a team's work that the engine plays first."""

import asyncio
import os
import socket
import sys
import time
import webbrowser
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import cycle, islice
from uuid import uuid4

from rich.console import Console

from bot.app import App
from bot.channels.terminal.channel import TerminalChannel
from bot.channels.terminal.keyboard import interactive
from bot.channels.terminal.people import PLATFORM, LocalDirectory, local_people
from bot.channels.terminal.screen import Screen
from bot.cli.demo.scripted import ScriptedModel
from bot.cli.demo.tour import StepMissed
from bot.cli.process import serve
from bot.config.http import HttpSettings
from bot.config.schedules import ScheduleSettings
from bot.config.settings import ModelSettings, Settings
from bot.conversations.services import Services
from bot.domain.channel import Place
from bot.domain.chat import Click, Incoming, MessageRef
from bot.domain.people import Thread, Tier, id_of
from bot.store import actions, console, schedules
from bot.store.spend import DAY

STANDUP = "standup"
_STANDUP_HOUR = 9
_PATIENCE_SECONDS = 30
_QUESTIONS = (
    ("member", "support", "What is broken in checkout?"),
    ("admin", "engineering", "List all open tickets"),
    ("member", "support", "Is anyone working on the password emails?"),
    ("owner", "engineering", "Anything about the currency in Canada?"),
    ("member", "engineering", "Do large carts still fail?"),
)
_ASKED_A_DAY = (1, 2, 1, 3, 0, 0, 2, 3, 1, 2, 4, 0, 1)


class _Channels(LocalDirectory):
    async def place(self, place: str) -> Place:
        return Place(Tier.MEMBER, name=id_of(place))


@dataclass(slots=True)
class _Clock:
    behind: float = 0

    def __call__(self) -> float:
        return time.time() - self.behind

    def set(self, at: float) -> None:
        self.behind = max(0, time.time() - at)


class _Team(TerminalChannel):
    """Several channels with threads, and nothing on the screen."""

    def __init__(self, settings: Settings, clock: _Clock) -> None:
        people = local_people()
        people["owner"] = replace(people["owner"], name="Owner")
        super().__init__(Screen(Console(quiet=True)), people, settings.data_dir / "buttons.json")
        self.directory, self._clock = _Channels(people), clock

    async def ask(self, app: App, who: str, where: str | Thread, text: str) -> Thread:
        """In a thread, or in a new one of the channel with that name."""
        thread = where if isinstance(where, Thread) else Thread(f"{PLATFORM}:{where}", uuid4().hex)
        ref = MessageRef(thread.place, uuid4().hex)
        await self._send(Incoming(ref, thread, f"{PLATFORM}:{who}", text, self._clock(), mentions_bot=True))
        await app.idle()
        return thread

    async def decide(self, app: App, thread: Thread, verb: str, reason: str = "") -> None:
        [card] = await _services(app).db.run(actions.waiting, self._clock())
        await self._send(Click(uuid4().hex, thread, f"{PLATFORM}:owner", f"{verb}:{card.id}", reason))
        await app.idle()


def _services(app: App) -> Services:
    assert app.services, "it has started"
    return app.services


async def _standup(app: App, due: float) -> None:
    services = _services(app)
    services.hear(schedules.CHANGED)
    try:
        async with asyncio.timeout(_PATIENCE_SECONDS):
            while not ((run := await services.db.run(schedules.latest_reported, STANDUP)) and run.at >= due):
                await asyncio.sleep(0.01)
    except TimeoutError:
        raise StepMissed("The demo stopped, because its schedule did not run.") from None


async def _live_through(app: App, team: _Team, clock: _Clock, first: float) -> None:
    questions = cycle(_QUESTIONS)
    while not await _services(app).db.run(schedules.get, STANDUP):
        await asyncio.sleep(0.01)
    for day, asked in enumerate(_ASKED_A_DAY):
        clock.set((due := first + day * DAY) + 1)
        await _standup(app, due)
        for hour, question in enumerate(islice(questions, asked), 1):
            clock.set(due + hour * 4321)
            await team.ask(app, *question)
    if (today := first + len(_ASKED_A_DAY) * DAY) < time.time() - 3600:
        clock.set(today + 1)
        await _standup(app, today)
    clock.set(time.time() - 50 * 60)
    await team.ask(app, "guest", "support", "List all open tickets")
    thread = await team.ask(app, "admin", "engineering", "Open a ticket: Rewrite everything in a weekend")
    await team.decide(app, thread, "deny", "Not this quarter")
    clock.set(time.time() - 20 * 60)
    thread = await team.ask(app, "member", "support", "Open a ticket: Coupon codes are rejected at checkout")
    await team.decide(app, thread, "approve")
    clock.set(time.time() - 10 * 60)
    await team.ask(app, "admin", "engineering", "Open a ticket: Add an index for the order search")
    clock.set(time.time() - 3 * 60)
    thread = await team.ask(app, "member", "support", "Customers cannot pay. What do we know about checkout?")
    await team.ask(app, "member", thread, "Open a ticket: Card payments fail after the address step")


async def _invite(app: App, http: HttpSettings) -> None:
    db = _services(app).db
    links = {
        who: http.url + await db.run(console.new_link, f"{PLATFORM}:{who}", time.time())
        for who in ("owner", "member")
    }
    print(f"The console is running. Each link signs in once, within {console.LINK_SECONDS // 60} minutes.\n")
    print(*(f"  As the {who}: {link}" for who, link in links.items()), sep="\n")
    print("\nTwo cards wait for the owner. Press Ctrl-C to leave. Nothing is kept afterwards.", flush=True)
    # With no display, a text browser would take over the terminal.
    if interactive() and (sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()):
        await asyncio.to_thread(webbrowser.open, links["owner"])
    await asyncio.Event().wait()


def _free_address() -> str:
    with suppress(OSError), socket.create_server(("127.0.0.1", 8750)):
        return "127.0.0.1:8750"
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"127.0.0.1:{probe.getsockname()[1]}"


def show(settings: Settings, script: ModelSettings, *, scripted: bool) -> None:
    """The past is always played by the script, so that it costs nothing."""
    standup = ScheduleSettings(
        cron=f"0 {_STANDUP_HOUR} * * *",
        prompt="Search the tracker and list all open tickets.",
        post_to=f"{PLATFORM}:engineering",
        run_as=f"{PLATFORM}:owner",
    )
    settings = settings.model_copy(update={"schedules": {STANDUP: standup}})
    first, clock = (time.time() // DAY - len(_ASKED_A_DAY)) * DAY + _STANDUP_HOUR * 3600, _Clock()
    clock.set(first - 3600)
    team = _Team(settings, clock)
    print("Playing two weeks of a small team's work with a scripted model…", flush=True)
    past = App(
        settings.model_copy(update={"model": script}), [team], os.environ, model=ScriptedModel(), now=clock
    )
    if serve(past, lambda: _live_through(past, team, clock, first)):
        http, model = HttpSettings(listen=_free_address()), ScriptedModel() if scripted else None
        app = App(settings.model_copy(update={"http": http}), [team], os.environ, model=model)
        serve(app, lambda: _invite(app, http))
