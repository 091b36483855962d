"""Python tools and hooks. With no plugin listed, nothing more is imported."""

from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager

from bot.config.settings import Settings
from bot.conversations.feature import Feature
from bot.conversations.services import Services
from bot.tools.tool import Listed, Source


def _tools(settings: Settings) -> Sequence[Listed]:
    if not settings.plugins:
        return ()
    from bot.features.plugins.loading import load

    return [tool for plugin in load(settings) for tool in plugin.tools]


@asynccontextmanager
async def _open(services: Services) -> AsyncIterator[Source | None]:
    if not services.settings.plugins:
        yield None
        return
    from bot.features.plugins.hooks import listening
    from bot.features.plugins.loading import load

    plugins = load(services.settings)
    tools = [tool for plugin in plugins for tool in plugin.tools]
    async with AsyncExitStack() as stack:
        for plugin in plugins:
            stack.callback(plugin.threads.close)
        await stack.enter_async_context(listening([h for plugin in plugins for h in plugin.hooks], services))
        yield lambda: tools


FEATURE = Feature(tools=_tools, open=_open)
