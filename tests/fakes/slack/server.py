"""A loopback Slack. Its app is installed from the project's manifest, with just those scopes and events."""

import time
import tomllib
from collections import Counter

from bot.channels.slack.manifest import manifest
from bot.config.settings import SlackSettings
from tests.fakes.platform import FakePlatform
from tests.fakes.slack import content
from tests.fakes.slack.api import Api
from tests.fakes.slack.files import Files
from tests.fakes.slack.requests import Requests
from tests.fakes.slack.sockets import Sockets
from tests.fakes.slack.workspace import APP, BOT_USER, TEAM, Workspace

CHANNEL_TYPES = {"channels": "channel", "groups": "group", "im": "im", "mpim": "mpim"}


class FakeSlack(FakePlatform):
    """`rules.METHODS` lists the operations for `calls` and `fail`. `open` needs no request on Slack."""

    name = "slack"
    bot_id = BOT_USER

    def __init__(self, speed=1, ping_seconds=2, agent_pane=False, http=False):
        """With `http` it sends signed requests to the bot, and is `online` whether or not that listens."""
        super().__init__(speed)
        self.agent_pane = agent_pane
        self.manifest = manifest(agent_pane=agent_pane)
        self.bot_token = "xoxb-loopback-bot-token"
        self.app_token = "xapp-loopback-app-token"
        self.scopes = set(self.manifest["oauth_config"]["scopes"]["bot"])
        self.app_scopes = {"connections:write"}
        self.ping_seconds = ping_seconds
        """For `config`. The product's default is slower than a test wants to wait."""
        self.page_size = 1000
        self.keeps_metadata = True
        self.rate_limited = 0
        """How many requests got a 429."""
        self.requested = Counter()
        """Requests so far, by method."""
        self.streams = True
        """Whether this workspace allows them."""
        self.statuses = {}
        """(place, thread) to the agent pane's status."""
        self.homes = {}
        self.modals = {}
        self.triggers = {}
        self.pings_answered = 0
        self.workspace = Workspace()
        self.sockets = Sockets(self)
        self.requests = Requests(self) if http else None
        self._link = self.requests or self.sockets
        self.online = http
        self.files = Files(self)
        self._api = api = Api(self)
        self.app.router.add_route("*", "/api/{method}", api.serve)
        self.app.router.add_post("/upload/{id}", api.methods.upload)
        self.app.router.add_post("/respond/{user}", api.methods.respond)
        self.app.router.add_get("/files-pri/{id}", self.files.download)
        self.app.router.add_get("/sign-in", self.files.sign_in)
        self.app.router.add_get("/link/", self.sockets.serve)

    async def __aexit__(self, *exc):
        self._link.stop()
        await super().__aexit__(*exc)

    @property
    def api_url(self):
        return f"{self.url}/api/"

    @property
    def config(self):
        pane = "agent_pane = true\n" if self.agent_pane else ""
        listen = f'listen = "{self.requests.listen}"\n' if self.requests else ""
        return f'[slack]\napi_url = "{self.api_url}"\nping_seconds = {self.ping_seconds}\n{pane}{listen}'

    @property
    def env(self):
        if self.requests:
            return {"SLACK_BOT_TOKEN": self.bot_token, "SLACK_SIGNING_SECRET": self.requests.secret}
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

    async def say(
        self, user, place, text, thread="", mention=False, bot=False, at=None, files=None, **fields
    ):
        """`fields` go into the message as they are, such as a `subtype`."""
        wire = {"text": f"<@{BOT_USER}> " if mention else ""}
        if bot:
            wire["blocks"] = [
                {"type": "section", "text": {"type": "mrkdwn", "text": wire["text"] + content.encode(text)}}
            ]
            name = self.workspace.users[user]["real_name"]
            wire.update(text="", bot_id="B0OTHERBOT1", bot_profile={"name": name})
        else:
            wire["text"] += content.encode(text)
        if files:
            wire.update(subtype="file_share", files=[self.files.add(*file) for file in files.items()])
        if files and self.workspace.conversations[place].shared:
            wire["files"] = [{"id": file["id"], "file_access": "check_file_info"} for file in wire["files"]]
        message = self.record(place, thread, user, text, wire | fields, at)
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
        """Return whether the bot acknowledged it. `message` may be a home page."""
        await self.until(lambda: self.online)
        elements = [e for block in message.wire.get("blocks", ()) for e in block.get("elements", ())]
        button = next((e for e in elements if e.get("value") == value), {"action_id": "gone", "value": value})
        where = {
            "container": {"type": "message", "message_ts": message.id, "channel_id": message.place},
            "channel": {"id": message.place},
            "message": message.wire,
        }
        if not message.place:
            where = {"container": {"type": "view", "view_id": message.id}, "view": message.wire}
        action = {**button, "type": "button", "block_id": "b", "action_ts": self.workspace.new_ts()}
        return await self._interact(user, "block_actions", **where, actions=[action])

    async def fill(self, user, message, value, text):
        await self.click(user, message, value)
        return await self.submit(user, text)

    async def submit(self, user, text):
        """Type into the modal that the user has open."""
        view = self.modals.pop(user)
        [block] = (block for block in view["blocks"] if block["type"] == "input")
        values = {
            block["block_id"]: {block["element"]["action_id"]: {"type": "plain_text_input", "value": text}}
        }
        return await self._interact(user, "view_submission", view={**view, "state": {"values": values}})

    async def command(self, user, place, text, thread=""):
        """Slack has slash commands in a thread only in the agent pane."""
        assert self.agent_pane or not thread, "Slack has no slash commands in threads"
        payload = {
            "command": self.manifest["features"]["slash_commands"][0]["command"],
            "text": content.encode(text),
            "team_id": TEAM,
            "channel_id": place,
            "user_id": user,
            "trigger_id": self._trigger(user),
            "response_url": f"{self.url}/respond/{user}",
            **({"thread_ts": thread} if thread else {}),
        }
        return await self._link.interact("slash_commands", payload)

    async def open_home(self, user):
        """Return the page that the bot publishes for this visit."""
        before = self.homes.get(user)
        await self.emit({"type": "app_home_opened", "user": user, "channel": self.dm(user), "tab": "home"})
        return await self.until(lambda: self.homes.get(user) is not before and self.homes[user])

    async def stop_session(self, user, place, thread):
        """Press the agent pane's own stop button."""
        streams = [message for message in self.posts(place, thread) if message.streaming]
        for message in streams:
            message.stream.closed = "stopped_by_user"
        event = {"type": "agent_session_stopped", "channel": place, "thread_ts": thread, "user": user}
        await self.emit({**event, "streaming_message_ts": [message.id for message in streams]})

    def close_streams(self):
        """End every running stream, as Slack does after five minutes. The bot is not told."""
        for message in self.messages:
            if message.streaming:
                message.stream.closed = "message_not_in_streaming_state"

    def add_group(self, name, members):
        self.workspace.groups[id := self.workspace.new_id("S")] = list(members)
        return self.key(f"group:{id}")

    async def leave_group(self, key, user):
        self.workspace.groups[id := key.rpartition(":")[2]].remove(user)
        await self.emit({"type": "subteam_members_changed", "subteam_id": id, "removed_users": [user]})

    async def _interact(self, user, type, **fields):
        who = {"user": {"id": user, "team_id": self.workspace.users[user]["team_id"]}, "team": {"id": TEAM}}
        payload = {"type": type, **who, "api_app_id": APP, "trigger_id": self._trigger(user), **fields}
        return await self._link.interact("interactive", payload)

    def _trigger(self, user):
        self.triggers[id := f"{self.workspace.new_ts()}.trigger"] = (user, time.monotonic())
        return id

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
        if (subscription or event["type"]) in self.manifest["settings"]["event_subscriptions"]["bot_events"]:
            await self._link.event(self.callback(event))

    def callback(self, event):
        return {
            "type": "event_callback",
            "team_id": TEAM,
            "api_app_id": APP,
            "event": event,
            "event_id": self.workspace.new_id("Ev"),
            "event_time": int(time.time()),
            "authorizations": [{"team_id": TEAM, "user_id": BOT_USER, "is_bot": True}],
        }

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
