"""The Bolt app, which hands events to the engine."""

import logging
import re
from dataclasses import dataclass

from slack_bolt.async_app import AsyncAck, AsyncApp
from slack_bolt.authorization import AuthorizeResult

from bot.channels.slack import clicks
from bot.channels.slack.api import Api, Json
from bot.channels.slack.directory import SlackDirectory
from bot.channels.slack.home import Home
from bot.channels.slack.incoming import from_event, key
from bot.channels.slack.installation import Identity
from bot.channels.slack.sessions import Sessions
from bot.channels.slack.whispers import Whispers
from bot.domain.channel import Sink
from bot.domain.chat import FORM, Click

_ANY = re.compile("")

# Bolt formats debug lines for every event unless its own logger has a level, and warns about
# tokens that it finds in the environment.
_bolt_log = logging.getLogger(f"{__name__}.bolt")
_bolt_log.setLevel(logging.ERROR)


@dataclass(frozen=True, slots=True)
class Listeners:
    """Each request runs in its own task. Nothing suspends before `sink.receive`, which keeps their order."""

    api: Api
    me: Identity
    sink: Sink
    directory: SlackDirectory
    home: Home
    sessions: Sessions
    whispers: Whispers

    async def on_event(self, event: Json, body: Json) -> None:
        self.directory.notice(event, self.me)
        match event:
            case {"type": "app_home_opened", "tab": "home", "user": user, "channel": channel}:
                self.home.opened(self.sink, key(user), key(channel))
            case {"type": "agent_session_stopped"}:
                stop = clicks.from_stop(event, body["event_id"])
                await self.sink.receive(stop)
                self.sessions.reset(stop.thread)
            case _ if translated := from_event(event, self.me):
                await self.sink.receive(translated)

    async def on_action(self, body: Json, ack: AsyncAck) -> None:
        press = clicks.from_action(body)
        if press and press.click.value.startswith(FORM):
            await self.api.call("views.open", trigger_id=press.trigger, view=clicks.form(press))
        elif press:
            await self._receive(press.click)
        await ack()

    async def on_submission(self, body: Json, ack: AsyncAck) -> None:
        await self._receive(clicks.from_submission(body))
        await ack()

    async def on_command(self, body: Json, ack: AsyncAck) -> None:
        """Slack sends only the app's own commands, so an operator is free to rename it."""
        command = clicks.from_command(body)
        self.whispers.expect(command, body["response_url"])
        await self.sink.receive(command)
        await ack()

    async def _receive(self, click: Click) -> None:
        if clicks.on_home(click):  # First, so that the page is ready for the engine's answer.
            self.home.clicked(self.sink, click)
        await self.sink.receive(click)


def bolt_app(listeners: Listeners, signing_secret: str | None) -> AsyncApp:
    """With a secret it serves HTTP, and without one Socket Mode."""
    me, over_http = listeners.me, signing_secret is not None
    known = AuthorizeResult(enterprise_id=None, team_id=me.team, bot_user_id=me.user, bot_id=me.bot)

    async def authorize() -> AuthorizeResult:
        return known

    app = AsyncApp(
        name="threadhand",
        logger=_bolt_log,
        client=listeners.api.client,
        authorize=authorize,
        process_before_response=True,
        signing_secret=signing_secret,
        request_verification_enabled=over_http,
        ssl_check_enabled=over_http,
        url_verification_enabled=over_http,
        # Translation drops our own messages, and the rest serve unused features.
        ignoring_self_events_enabled=False,
        attaching_function_token_enabled=False,
        attaching_conversation_kwargs_enabled=False,
    )
    app.event(_ANY)(listeners.on_event)
    app.action(_ANY)(listeners.on_action)
    app.view_submission(_ANY)(listeners.on_submission)
    app.command(_ANY)(listeners.on_command)
    return app
