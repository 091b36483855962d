"""A loopback Slack. Its app is installed from the project's manifest, with just those scopes and events."""

import json
import time
import tomllib
from pathlib import Path

from bot.config.settings import SlackSettings
from tests.fakes.platform import FakePlatform
from tests.fakes.slack import content
from tests.fakes.slack.api import Api
from tests.fakes.slack.sockets import Sockets
from tests.fakes.slack.workspace import APP, BOT_USER, TEAM, Workspace

MANIFEST = json.loads((Path(__file__).parents[3] / "config" / "slack-manifest.json").read_text())
SUBSCRIBED = set(MANIFEST["settings"]["event_subscriptions"]["bot_events"])
CHANNEL_TYPES = {"channels": "channel", "groups": "group", "im": "im", "mpim": "mpim"}


class FakeSlack(FakePlatform):
    """`rules.METHODS` lists the operations for `calls` and `fail`. `open` needs no request on Slack."""

    name = "slack"
    bot_id = BOT_USER

    def __init__(self, speed=1, ping_seconds=2):
        super().__init__(speed)
        self.bot_token = "xoxb-loopback-bot-token"
        self.app_token = "xapp-loopback-app-token"
        self.scopes = set(MANIFEST["oauth_config"]["scopes"]["bot"])
        self.app_scopes = {"connections:write"}
        self.ping_seconds = ping_seconds
        """For `config`. The product's default is slower than a test wants to wait."""
        self.page_size = 1000
        self.keeps_metadata = True
        self.rate_limited = 0
        """How many requests got a 429."""
        self.pings_answered = 0
        self.workspace = Workspace()
        self.sockets = Sockets(self)
        self._api = api = Api(self)
        self.app.router.add_route("*", "/api/{method}", api.serve)
        self.app.router.add_post("/upload/{id}", api.methods.upload)
        self.app.router.add_get("/link/", self.sockets.serve)

    async def __aexit__(self, *exc):
        self.sockets.stop()
        await super().__aexit__(*exc)

    @property
    def api_url(self):
        return f"{self.url}/api/"

    @property
    def config(self):
        return f'[slack]\napi_url = "{self.api_url}"\nping_seconds = {self.ping_seconds}\n'

    @property
    def env(self):
        return {"SLACK_BOT_TOKEN": self.bot_token, "SLACK_APP_TOKEN": self.app_token}

    @property
    def unacked(self):
        """Envelope id to envelope, for those sent and not yet acknowledged."""
        return self.sockets.unacked

    def channel(self, now=time.time):
        """The real adapter, pointed here."""
        from bot.channels.slack.channel import SlackChannel

        return SlackChannel(SlackSettings(**tomllib.loads(self.config)["slack"]), self.env, now)

    def posts(self, place, thread=""):
        messages = self.workspace.threads.get((place, thread), ())
        return [m for m in messages if m.author == BOT_USER and not m.deleted]

    def add_person(self, name, guest=False, outsider=False):
        return self.workspace.add_user(name, guest, outsider)

    def add_channel(self, members=None, guests=False):
        visitors = [self.add_person("Visitor", guest=True)] if guests else []
        if members is not None:
            return self.workspace.add_conversation("groups", [*members, *visitors])
        return self.workspace.add_conversation("channels", visitors, (False, True) if guests else (False,))

    def add_group_dm(self, members):
        return self.workspace.add_conversation("mpim", members)

    def dm(self, user):
        return self.workspace.dm(user)

    async def say(self, user, place, text, thread="", mention=False, bot=False, at=None, **fields):
        """`fields` go into the message as they are, such as a `subtype`."""
        wire = {"text": (f"<@{BOT_USER}> " if mention else "") + content.encode(text), **fields}
        if bot:
            wire["bot_id"] = "B0OTHERBOT1"
        message = self.record(place, thread, user, text, wire, at)
        message.pings = content.pings(wire["text"])
        await self.announce(message)
        return message

    async def redeliver(self, message):
        await self.announce(message)

    async def change(self, message, text):
        before = dict(message.wire)
        if text is None:
            message.deleted = True
        else:
            mention = f"<@{BOT_USER}> " if BOT_USER in message.pings else ""
            edited = {"user": message.author, "ts": self.workspace.new_ts()}
            message.text = text
            message.wire.update(text=mention + content.encode(text), edited=edited)
        await self.announce_change(message, before)

    async def click(self, user, message, value):
        """Return whether the bot acknowledged it before its socket closed. Slack never retries a click."""
        socket = await self.until(lambda: self.sockets.current)
        ts = self.workspace.new_ts()
        elements = [e for block in message.wire.get("blocks", ()) for e in block.get("elements", ())]
        button = next((e for e in elements if e.get("value") == value), {"action_id": "gone", "value": value})
        payload = {
            "type": "block_actions",
            "user": {"id": user, "team_id": self.workspace.users[user]["team_id"]},
            "team": {"id": TEAM},
            "api_app_id": APP,
            "trigger_id": f"{ts}.trigger",
            "container": {"type": "message", "message_ts": message.id, "channel_id": message.place},
            "channel": {"id": message.place},
            "message": message.wire,
            "actions": [{**button, "type": "button", "block_id": "b", "action_ts": ts}],
        }
        envelope = self.sockets.envelope("interactive", payload)
        await self.sockets.send(envelope)
        id = envelope["envelope_id"]
        await self.until(lambda: id not in self.unacked or self.sockets.current is not socket)
        return id not in self.unacked

    async def drop_socket(self):
        if (socket := self.sockets.current) is not None:
            self.sockets.use(None)
            await socket.close()

    def end_waits(self):
        self._api.end_waits()

    def cut_socket(self):
        """Drop the connection with no close frame."""
        self.sockets.transport.abort()
        self.sockets.use(None)

    def go_silent(self):
        self.sockets.silent.add(self.sockets.current)
        self.sockets.use(None)

    async def disconnect(self, reason):
        """Ask the bot to leave its socket, as Slack does every few hours with `refresh_requested`."""
        await self.sockets.send({"type": "disconnect", "reason": reason})
        self.sockets.use(None)

    async def join(self, user, place):
        self.workspace.conversations[place].members.append(user)
        await self.emit({"type": "member_joined_channel", "user": user, "channel": place})

    async def leave(self, user, place):
        self.workspace.conversations[place].members.remove(user)
        await self.emit({"type": "member_left_channel", "user": user, "channel": place})

    async def share(self, place):
        """Connect a channel to another organisation."""
        self.workspace.conversations[place].shared = True
        await self.emit({"type": "channel_shared", "channel": place, "connected_team_id": "T0ELSEWHERE"})

    async def update_person(self, user, **fields):
        self.workspace.users[user].update(fields)
        await self.emit({"type": "user_change", "user": self.workspace.users[user]})

    async def emit(self, event, subscription=None):
        if (subscription or event["type"]) in SUBSCRIBED:
            await self.sockets.event(event)

    def record(self, place, thread, author, text, wire, at=None):
        self.messages.append(message := self.workspace.add_message(place, thread, author, text, wire, at))
        return message

    async def announce(self, message):
        steps = [self._mentioned, self._posted]
        # Slack sends a mention's two events in either order.
        for step in steps if int(message.id[-1]) % 2 else reversed(steps):
            await step(message, message.wire)
        self.changed()

    async def announce_change(self, message, before):
        event = {"hidden": True, "ts": self.workspace.new_ts(), "previous_message": before}
        if message.deleted:
            await self._posted(message, {**event, "subtype": "message_deleted", "deleted_ts": message.id})
        else:
            await self._posted(message, {**event, "subtype": "message_changed", "message": message.wire})
            await self._mentioned(message, message.wire)
        self.changed()

    async def _posted(self, message, fields):
        kind = self.workspace.conversations[message.place].kind
        where = {"channel": message.place, "channel_type": CHANNEL_TYPES[kind], "event_ts": fields["ts"]}
        await self.emit({**fields, **where, "type": "message"}, f"message.{kind}")

    async def _mentioned(self, message, fields):
        if BOT_USER in message.pings and self.workspace.conversations[message.place].kind != "im":
            where = {"channel": message.place, "event_ts": message.id}
            await self.emit({**fields, **where, "type": "app_mention"})
