"""Reading the web. The HTTP client is imported at the first call."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from bot.config.settings import Settings
from bot.conversations.feature import Feature, turn_of
from bot.conversations.services import Services
from bot.domain.people import Tier
from bot.domain.tools import Effect, Need, Output, ToolRule
from bot.domain.voice import fetch as words
from bot.tools.tool import Listed, Screening, Source, Use, takes


async def _screen(use: Use) -> Screening:
    from bot.tools.fetch.download import web_url

    written = use.arguments["url"]
    if turn_of(use).services.settings.fetch.allows(web_url(written).host or ""):
        return Screening(vouched=words.LISTED_HOST)
    return Screening(vouched=words.KNOWN_LINK if use.scope.has_link(written) else "")


async def _fetch(use: Use) -> Output:
    from bot.tools.fetch import addresses, download, page

    services, scope, written = turn_of(use).services, use.scope, use.arguments["url"]
    settings = services.settings.fetch
    networks = settings.private_networks
    # What a private network serves is company data.
    if networks and min(scope.speaker.tier, await services.people.clearance(scope.place)) < Tier.MEMBER:
        networks = ()
    url, guard = download.web_url(written), addresses.Guard(networks)
    return await page.read(url, settings, guard, composed=not scope.has_link(written))


_TOOLS = (
    Listed(
        "fetch",
        "Read a web page or PDF as text. Copy links exactly.",
        takes({"url": {"type": "string", "maxLength": 4000}}),
        ToolRule(Effect.EGRESS, Tier.MEMBER, Tier.GUEST, "if_untrusted", Need("requester")),
        _fetch,
        screen=_screen,
    ),
)


def _tools(settings: Settings) -> Sequence[Listed]:
    return _TOOLS if settings.fetch.enabled else ()


@asynccontextmanager
async def _open(services: Services) -> AsyncIterator[Source]:
    """So that a reload can turn it on and off."""
    yield lambda: _tools(services.settings)


FEATURE = Feature(tools=_tools, open=_open)
