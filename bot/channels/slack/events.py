"""The Bolt app, which hands events to the engine."""

import logging
import re

from slack_bolt.async_app import AsyncAck, AsyncApp
from slack_bolt.authorization import AuthorizeResult

from bot.channels.slack.api import Api, Json
from bot.channels.slack.directory import SlackDirectory
from bot.channels.slack.incoming import from_action, from_event
from bot.channels.slack.installation import Identity
from bot.domain.channel import Sink

_ANY = re.compile("")

# Bolt formats debug lines for every event unless its own logger has a level, and warns about
# tokens that it finds in the environment.
_bolt_log = logging.getLogger(f"{__name__}.bolt")
_bolt_log.setLevel(logging.ERROR)


def bolt_app(api: Api, me: Identity, directory: SlackDirectory, sink: Sink) -> AsyncApp:
    """Each envelope runs in its own task. Nothing suspends before `sink.receive`, which keeps their order."""
    known = AuthorizeResult(enterprise_id=None, team_id=me.team, bot_user_id=me.user, bot_id=me.bot)

    async def authorize() -> AuthorizeResult:
        return known

    app = AsyncApp(
        name="threadhand",
        logger=_bolt_log,
        client=api.client,
        authorize=authorize,
        process_before_response=True,
        # Translation drops every bot's messages, and the rest serve HTTP mode or unused features.
        ignoring_self_events_enabled=False,
        request_verification_enabled=False,
        ssl_check_enabled=False,
        url_verification_enabled=False,
        attaching_function_token_enabled=False,
        attaching_conversation_kwargs_enabled=False,
    )

    @app.event(_ANY)
    async def on_event(event: Json) -> None:
        directory.notice(event, me)
        if translated := from_event(event, me.user):
            await sink.receive(translated)

    @app.action(_ANY)
    async def on_action(body: Json, ack: AsyncAck) -> None:
        if click := from_action(body):
            await sink.receive(click)
        await ack()

    return app
