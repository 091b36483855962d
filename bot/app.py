"""The one place where things are wired together: checks first, then connections, then a drain."""

import asyncio
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AsyncExitStack
from pathlib import Path

from bot.agent.loop import Agent
from bot.config.secrets import Secrets
from bot.config.settings import Settings
from bot.conversations import commands
from bot.conversations.budgets import Budgets
from bot.conversations.engine import Engine
from bot.conversations.services import Services
from bot.delivery.connections import Connections
from bot.domain.channel import Channel
from bot.domain.errors import SetupError
from bot.domain.model import Model
from bot.domain.tools import Tool
from bot.providers.build import build_model
from bot.providers.prices import Prices, look_up
from bot.store import schedules
from bot.store.database import Database, open_database
from bot.tools.catalog import Catalog, from_server
from bot.tools.executor import Executor
from bot.tools.mcp.servers import open_servers
from bot.tools.own import own_tools

Clock = Callable[[], float]
NO_PRICES = Prices()
RESULT_LENGTH = 20_000
"""The most characters of one tool result that the model gets at once. Less in a small window."""


def platform_channels(settings: Settings, env: Mapping[str, str], now: Clock = time.time) -> list[Channel]:
    """Each SDK is imported only if its platform is in use."""
    channels: list[Channel] = []
    if settings.slack:
        from bot.channels.slack.channel import SlackChannel

        channels.append(SlackChannel(settings.slack, env, now))
    if settings.discord:
        from bot.channels.discord.channel import DiscordChannel

        channels.append(DiscordChannel(settings.discord, env, now, commands.SPECS))
    if not channels:
        raise SetupError(
            "The config has no platform. Add a [slack] or [discord] section, or try `threadhand chat`."
        )
    return channels


def build_engine(
    settings: Settings,
    db: Database,
    connections: Connections,
    model: Model,
    tools: Sequence[Tool],
    mask: Callable[[str], str],
    now: Clock,
    prices: Prices = NO_PRICES,
    config: Path | None = None,
) -> Engine:
    window = settings.model.context_window
    length = max(1000, min(RESULT_LENGTH, window // 2))
    catalog = Catalog([*map(from_server, tools), *own_tools(length)])
    agent = Agent(
        model, Executor(catalog, mask, length), settings.instructions, window, settings.limits.steps_per_turn
    )
    services = Services(settings, db, connections, agent, Budgets(prices, now), mask, now)
    catalog.report(settings, services.policy)
    return Engine(services, config)


class App:
    def __init__(
        self,
        settings: Settings,
        channels: Sequence[Channel],
        env: Mapping[str, str],
        *,
        model: Model | None = None,
        now: Clock = time.time,
        config: Path | None = None,
    ) -> None:
        """`config` is the file that `settings` came from, if changes to it should be taken up."""
        self._config = config
        self._settings = settings
        self._connections = Connections(channels)
        self._env = env
        self._model = model
        self._now = now
        self._engine: Engine | None = None
        self._stopping = asyncio.Event()

    @property
    def online(self) -> set[str]:
        return self._connections.online

    async def ready(self) -> None:
        """Until every platform has connected."""
        for platform in self._connections.channels:
            await self._connections.started(platform)

    async def idle(self) -> None:
        if self._engine:
            await self._engine.idle()

    def stop(self) -> None:
        self._stopping.set()

    async def run(self) -> None:
        """Until `stop`. Raises `SetupError` for whatever the operator must change."""
        settings = self._settings
        self._connections.require_owner(settings.people.owner)
        async with AsyncExitStack() as stack:
            db = await stack.enter_async_context(open_database(settings.data_dir))
            model = self._model or build_model(settings.model, self._env)
            stack.push_async_callback(model.close)
            await model.check()
            prices = NO_PRICES if self._model else await look_up(settings.model)
            tools = await stack.enter_async_context(open_servers(settings, self._env))
            mask = Secrets(settings, self._env).mask
            engine = self._engine = build_engine(
                settings, db, self._connections, model, tools, mask, self._now, prices, self._config
            )
            stack.push_async_callback(engine.close)
            if not self._stopping.is_set():
                await engine.recover()
                await self._serve(engine, db)

    async def _serve(self, engine: Engine, db: Database) -> None:
        jobs = {name: channel.run(engine) for name, channel in self._connections.channels.items()}
        tasks = [asyncio.create_task(job, name=name) for name, job in jobs.items()]
        tasks.append(asyncio.create_task(self._keep_time(db), name="schedules"))
        tasks.append(asyncio.create_task(self._until_stopped(), name="stop"))
        try:
            for task in (await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED))[0]:
                task.result()
            await engine.drain(self._settings.limits.drain_seconds)
        finally:
            await engine.close()  # Before the channels go, or a post in flight would fail rather than wait.
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def _until_stopped(self) -> None:
        await self._stopping.wait()

    async def _keep_time(self, db: Database) -> None:
        if self._settings.schedules:
            from bot.schedules.runner import keep_time

            await keep_time(db, self._settings.schedules, self._now)
        await db.run(schedules.sync, {}, self._now())
        await asyncio.Event().wait()
