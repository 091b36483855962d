"""Answers that only one person sees."""

import time

from slack_sdk.webhook.async_client import AsyncWebhookClient

from bot.channels.recent import Recent
from bot.channels.slack import clicks, render
from bot.channels.slack.api import Api
from bot.channels.slack.home import Home
from bot.channels.slack.posts import address
from bot.domain.channel import Refused
from bot.domain.chat import Click, Post
from bot.domain.people import id_of

URL_SECONDS = 30 * 60


class Whispers:
    def __init__(self, api: Api, home: Home) -> None:
        self._api = api
        self._home = home
        self._urls: Recent[str, str] = Recent(time.monotonic, URL_SECONDS)

    def expect(self, command: Click, response_url: str) -> None:
        """A command can be typed where the bot is not a member, and only its URL reaches there."""
        if self._api.is_slack(response_url):
            self._urls.put(command.id, response_url)

    async def send(self, click: Click, text: str) -> None:
        content, url = render.content(Post(text)), self._urls.get(click.id)
        if clicks.on_home(click):
            self._home.note(click.person, text)
        try:
            await self._api.call(
                "chat.postEphemeral", **address(click.thread), user=id_of(click.person), **content
            )
        except Refused:
            if url is None:
                raise
            hook = AsyncWebhookClient(url, retry_handlers=[])
            response = await hook.send_dict({**content, "response_type": "ephemeral"})
            if response.status_code != 200:
                raise
