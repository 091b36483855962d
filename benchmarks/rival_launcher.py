"""Runs in a rival's environment: points its one platform client at the fake, then runs its command."""

import os
import sys


def redirect_slack(url):
    from slack_sdk.web.async_base_client import AsyncBaseClient

    original = AsyncBaseClient.__init__
    AsyncBaseClient.__init__ = lambda self, **options: original(self, **options | {"base_url": url})


def redirect_discord(api, gateway):
    from discord.gateway import DiscordWebSocket
    from discord.http import Route
    from yarl import URL

    Route.BASE, DiscordWebSocket.DEFAULT_GATEWAY = api, URL(gateway)


def nanobot():
    from nanobot.agent.tools import tool_search
    from nanobot.cli.entry import main

    # Tools of this type are hidden behind a search, which would cost nanobot a third model request.
    tool_search.MCPTool = type("NoTool", (), {})
    main()


def hermes():
    from hermes_cli.main import main

    main()


if __name__ == "__main__":
    if "SLACK_API" in os.environ:
        redirect_slack(os.environ["SLACK_API"])
    else:
        redirect_discord(os.environ["DISCORD_API"], os.environ["DISCORD_GATEWAY"])
    {"nanobot": nanobot, "hermes": hermes}[sys.argv.pop(1)]()
