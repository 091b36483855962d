"""Metrics, the log line of each turn, and traces. Each library is imported only if it is in use."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from bot.conversations.feature import Feature
from bot.conversations.services import Services
from bot.domain.errors import SetupError
from bot.features.telemetry import turn_log

NO_EXTRA = (
    "traces_url under [telemetry] needs OpenTelemetry, which is not installed. Install Threadhand with its "
    "otel extra (`pip install '.[otel]'` in its folder), or remove traces_url."
)


@asynccontextmanager
async def _open(services: Services) -> AsyncIterator[None]:
    settings = services.settings
    if turn_log.is_wanted():
        services.observers.append(turn_log.TurnLog(settings.telemetry.log_messages))
    async with AsyncExitStack() as stack:
        if settings.http:
            from bot.features.telemetry.metrics import measuring

            await stack.enter_async_context(measuring(services))
        if url := settings.telemetry.traces_url:
            try:
                from bot.features.telemetry.traces import tracing
            except ModuleNotFoundError:
                raise SetupError(NO_EXTRA) from None
            await stack.enter_async_context(tracing(services, url))
        yield


FEATURE = Feature(open=_open)
