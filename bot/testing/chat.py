"""An engine in a temporary folder, and a thread in which to talk to it."""

import asyncio
import os
from collections.abc import AsyncIterator, Awaitable, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

from bot.app import App
from bot.channels.terminal.people import PLATFORM, THREAD, kept_apart
from bot.config.settings import Settings
from bot.config.telemetry import TelemetrySettings
from bot.conversations.services import Services
from bot.domain import voice
from bot.domain.bounds import UNBOUNDED, Bounds
from bot.domain.events import Event, ToolCalled, TurnEnded
from bot.domain.model import Model
from bot.domain.people import Thread
from bot.testing import records
from bot.testing.channel import Room
from bot.testing.records import Call
from bot.testing.script import Script, Step


@dataclass(frozen=True, slots=True)
class Exchange:
    """All that followed from one message or click."""

    answer: str
    """That of the last turn, or the notice that stands for it."""
    calls: list[Call]
    """Those that ran, failed or were refused."""
    held: list[Call]
    """Those that now wait on a card in this thread."""
    posts: list[str]
    """New and changed ones, and then what only one person was told."""
    events: list[Event]
    """With tokens, cost and time."""


@dataclass(frozen=True, slots=True)
class Chat:
    """One thread. `by` is a tier, each of which has one person. Make one exchange at a time."""

    model: Model | None
    _app: App
    _services: Services
    _room: Room
    _thread: Thread = THREAD
    _conversations: set[int] = field(default_factory=set)

    @property
    def tools(self) -> list[str]:
        """The names of all, whichever persona may use them."""
        return sorted(tool.name for tool in self._services.toolbox.catalog().tools)

    def thread(self, place: str | None = None) -> "Chat":
        """A new thread in the same channel, or else in the one whose key is `terminal:` and `place`."""
        thread = Thread(f"{PLATFORM}:{place}" if place else self._thread.place, uuid4().hex)
        return replace(self, _thread=thread, _conversations=set())

    async def say(self, text: str, *steps: Step, by: str = "member", bounds: Bounds = UNBOUNDED) -> Exchange:
        """`steps` are added to the script. Returns once the engine has nothing left to do."""
        self._plan(steps)
        return await self._exchange(self._room.say(self._thread, by, text, bounds))

    async def press(self, label: str, *steps: Step, by: str = "owner", text: str = "") -> Exchange:
        """`text` fills in the button's form."""
        self._plan(steps)
        return await self._exchange(self._room.press(self._thread, by, label, text))

    async def approve(self, *steps: Step, by: str = "owner") -> Exchange:
        return await self.press(voice.APPROVE, *steps, by=by)

    async def deny(self, *steps: Step, by: str = "owner") -> Exchange:
        return await self.press(voice.DENY, *steps, by=by)

    def _plan(self, steps: tuple[Step, ...]) -> None:
        if isinstance(self.model, Script):
            self.model.steps += steps
        elif steps:
            raise ValueError("Only a scripted model takes steps")

    async def _exchange(self, action: Awaitable[None]) -> Exchange:
        services, screen, events = self._services, self._room.recording, list[Event]()
        before, screen.whispers = dict(screen.posts), []
        services.observers.append(events.append)
        try:
            await action
            await self._app.idle()
        finally:
            services.observers.remove(events.append)
        if isinstance(self.model, Script) and (failure := self.model.failure):
            self.model.failure = None
            raise failure
        self._conversations.update(event.turn.conversation for event in events)
        return Exchange(
            next((event.text for event in reversed(events) if isinstance(event, TurnEnded)), ""),
            await services.db.run(records.settled, [e for e in events if isinstance(e, ToolCalled)]),
            await services.db.run(records.held, self._conversations),
            [post.text for id, post in screen.posts.items() if before.get(id) != post] + screen.whispers,
            events,
        )


@asynccontextmanager
async def conversation(
    settings: Settings, model: Model | None = None, env: Mapping[str, str] = os.environ
) -> AsyncIterator[Chat]:
    """With these settings' tools and rules, but none of their data, platforms, people, schedules or traces.

    `model` answers in place of the configured one. Raises `SetupError` as a start would.
    """
    with TemporaryDirectory(prefix="threadhand-") as folder:
        room = Room(Path(folder))
        app = App(_apart(settings, Path(folder)), [room], env, model=model)
        running = asyncio.create_task(app.run(), name="engine")
        ready = asyncio.create_task(app.ready(), name="ready")
        try:
            await asyncio.wait([running, ready], return_when=asyncio.FIRST_COMPLETED)
            if running.done():
                running.result()
            assert app.services
            yield Chat(model, app, app.services, room)
        finally:
            ready.cancel()
            app.stop()
            await running


def scripted(*plugins: str | Path, **config: Any) -> AbstractAsyncContextManager[Chat]:
    """A conversation with these plugins and a `Script`. `config` takes the keys of `threadhand.toml`."""
    model = {"api": "openai-chat", "name": "scripted"}
    return conversation(
        Settings.model_validate({"model": model, "plugins": list(map(str, plugins)), **config}), Script()
    )


def _apart(settings: Settings, folder: Path) -> Settings:
    return kept_apart(settings, folder).model_copy(update={"telemetry": TelemetrySettings()})
