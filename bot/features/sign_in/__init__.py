"""MCP servers that each person signs in to. The SDK is imported only if there is one."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from bot.conversations.feature import Command, Feature
from bot.conversations.holding import sign_in_card
from bot.conversations.services import Services
from bot.features.sign_in import buttons, command, servers
from bot.tools.tool import Source


@asynccontextmanager
async def _open(services: Services) -> AsyncIterator[Source | None]:
    if not servers.personal(services.settings):
        yield None
        return
    from bot.features.sign_in.offering import offered

    servers.require_setup(services.settings, services.env)
    async with offered(services) as source:
        yield source


FEATURE = Feature(
    open=_open,
    commands={
        "connections": Command("your own sign-ins", looks_up=command.connections, urgent=True, takes="[…]")
    },
    buttons={sign_in_card.LINK: buttons.give_link, sign_in_card.CODE: buttons.take_code},
    checkup=servers.checkup,
)
