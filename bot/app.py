"""The one place where things are wired together: checks first, then connections, then a drain."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext
from pathlib import Path

from bot.config.secrets import Secrets
from bot.config.settings import Settings
from bot.conversations.budgets import Budgets
from bot.conversations.engine import Engine, engine_for
from bot.conversations.feature import Feature
from bot.conversations.remote.channel import RemoteChannel
from bot.conversations.services import Services
from bot.delivery.connections import Connections
from bot.domain.channel import Channel
from bot.domain.errors import SetupError
from bot.domain.messages import Reply
from bot.domain.model import Fault, Model, ModelError, ModelRequest
from bot.features.registry import COMMAND_SPECS, COMMANDS, FEATURES
from bot.providers.models import Models
from bot.store.database import Database, open_database, url_of
from bot.store.turnstile import turnstile
from bot.tools.tool import Source

Clock = Callable[[], float]


def platform_channels(settings: Settings, env: Mapping[str, str], now: Clock = time.time) -> list[Channel]:
    """Each SDK is imported only if its platform is in use."""
    channels: list[Channel] = []
    if settings.slack:
        from bot.channels.slack.channel import SlackChannel

        channels.append(SlackChannel(settings.slack, env, now))
    if settings.discord:
        from bot.channels.discord.channel import DiscordChannel

        channels.append(DiscordChannel(settings.discord, env, now, COMMAND_SPECS))
    if not (channels or settings.http):
        raise SetupError(
            "The config has no platform. Add [slack], [discord] or [http], or try `threadhand chat`."
        )
    return channels


async def _tools_of(feature: Feature, services: Services, stack: AsyncExitStack) -> Source:
    if feature.open and (source := await stack.enter_async_context(feature.open(services))):
        return source
    tools = feature.tools(services.settings)
    return lambda: tools


class _NoModel:
    """A tool call needs none, and so needs no key."""

    async def complete(self, request: ModelRequest) -> Reply:
        raise ModelError(Fault.UNAVAILABLE, "this engine only calls tools")

    async def check(self) -> None:
        pass

    async def close(self) -> None:
        pass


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
        self.services: Services | None = None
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
        self._connections.draining = True
        self._stopping.set()

    async def run(self) -> None:
        """Until `stop`. Raises `SetupError` for whatever the operator must change."""
        self._connections.require_owner(self._settings.people.owner)
        async with AsyncExitStack() as stack:
            models = Models(self._settings, self._model)
            stack.push_async_callback(models.close)
            async with nullcontext() if self._settings.database_url else turnstile(self._settings.data_dir):
                db = await self._open(stack)
            await models.adopt(self._settings, self._env)
            services, engine = await self._assemble(stack, db, models)
            services.toolbox.catalog().report(self._settings, services.policy)
            if self._settings.http:
                from bot.web.server import serving

                await stack.enter_async_context(serving(services, self._settings.http))
            if not self._stopping.is_set():
                await engine.recover()
                await self._serve(engine)

    @asynccontextmanager
    async def for_errand(self) -> AsyncIterator[Services]:
        """An engine that does only what its caller stores. It takes up no old work, and starts no job."""
        async with AsyncExitStack() as stack:
            models = Models(self._settings, _NoModel())
            services, engine = await self._assemble(stack, await self._open(stack), models)
            await services.db.run(services.budgets.load)
            yield services
            await engine.drain(self._settings.limits.drain_seconds)

    async def _open(self, stack: AsyncExitStack) -> Database:
        url = url_of(self._settings, self._env)
        return await stack.enter_async_context(open_database(self._settings.data_dir, url))

    async def _assemble(self, stack: AsyncExitStack, db: Database, models: Models) -> tuple[Services, Engine]:
        settings, env = self._settings, self._env
        mask, now = Secrets(settings, env).mask, self._now
        self._connections.attach(RemoteChannel(db, now))
        services = self.services = Services(
            settings, env, db, self._connections, models, Budgets(now), mask, now, FEATURES, COMMANDS
        )
        services.toolbox.sources += [await _tools_of(feature, services, stack) for feature in FEATURES]
        engine = self._engine = engine_for(services, self._config)
        stack.push_async_callback(engine.close)
        return services, engine

    async def _serve(self, engine: Engine) -> None:
        jobs = {name: engine.run_channel(channel) for name, channel in self._connections.channels.items()}
        tasks = [asyncio.create_task(job, name=name) for name, job in jobs.items()]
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
