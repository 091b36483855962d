"""Discord on loopback, as a test sees it."""

import asyncio
import time
from bisect import insort
from contextlib import suppress

from bot.config.settings import DiscordSettings
from tests.fakes.discord.cdn import Cdn
from tests.fakes.discord.door import Door
from tests.fakes.discord.gateway import Gateway
from tests.fakes.discord.rest import Rest
from tests.fakes.discord.things import (
    DM,
    FORUM,
    MODAL,
    PRESS,
    PRIVATE_THREAD,
    PUBLIC_THREAD,
    SLASH,
    SUBMIT,
    TEXT,
    VIEW,
    VOICE,
    Channel,
    DiscordMessage,
    Guild,
    Interaction,
    Snowflakes,
    User,
    time_of,
)
from tests.fakes.platform import FakePlatform

ACTIVE_THREADS = 1000
"""As a server fills up, Discord archives its threads early."""


class FakeDiscord(FakePlatform):
    """`speed` shortens the rate-limit windows, but neither a `Limit` fault nor `nonce_seconds`.

    `calls` also counts place, direct, ack, whisper, typing, message, commands, register,
    and every 429 as limited.
    """

    name = "discord"

    def __init__(self, speed=1, validate=True, heartbeat=1.0):
        """`validate=False` skips the schema check. The real `heartbeat` is 41.25 seconds."""
        super().__init__(speed)
        self.validate, self.heartbeat = validate, heartbeat
        self.token = "loopback.discord.token"
        self.message_content = True
        """The portal's switch for the privileged intent."""
        self.application = {}
        """Fields that replace the application's own, such as `owner`."""
        self.nonce_seconds = 180
        self.snowflake = Snowflakes()
        self.bot = User(self.snowflake(), "Threadhand", bot=True)
        self.bot_id = self.bot.id
        self.users = {self.bot_id: self.bot}
        self.guilds, self.channels, self.by_id, self.interactions, self._dms = {}, {}, {}, {}, {}
        self.member_server, self.guest_server, self.unlisted_server = (self._add_guild() for _ in range(3))
        self.commands = {}
        """The registered slash commands, by name."""
        self.gateway = Gateway(self)
        self.app.router.add_get("/gateway/", self.gateway.serve)
        self.cdn = Cdn(self)
        self._door = Door(self)
        Rest(self, self._door)

    @property
    def api_url(self):
        return f"{self.url}/api/v10"

    @property
    def gateway_url(self):
        return f"ws://127.0.0.1:{self.port}/gateway/"

    @property
    def config(self):
        return (
            "[discord]\n"
            f'servers = {{ "{self.member_server}" = "member", "{self.guest_server}" = "guest" }}\n'
            f'api_url = "{self.api_url}"\n'
            f'gateway_url = "{self.gateway_url}"\n'
        )

    @property
    def settings(self):
        servers = {self.member_server: "member", self.guest_server: "guest"}
        return DiscordSettings(servers=servers, api_url=self.api_url, gateway_url=self.gateway_url)

    @property
    def env(self):
        return {"DISCORD_TOKEN": self.token}

    def channel(self, now=time.time, env=None, commands=()):
        """The real adapter, pointed here."""
        from bot.channels.discord.channel import DiscordChannel

        return DiscordChannel(self.settings, self.env if env is None else env, now, commands)

    def add_person(self, name, guest=False):
        user = User(self.snowflake(), name)
        self.users[user.id] = user
        for id, guild in self.guilds.items():
            if not guest or id != self.member_server:
                guild.members.add(user.id)
        return user.id

    def add_channel(self, members=None, guests=False, *, server=None, kind="text", denied=0, no_history=()):
        """`kind` is text, forum or voice. `denied` holds the permission bits that the bot lacks there."""
        guild = self.guilds[server or (self.guest_server if guests else self.member_server)]
        type = {"text": TEXT, "forum": FORUM, "voice": VOICE}[kind]
        channel = Channel(self.snowflake(), type, guild, denied=denied, no_history=set(no_history))
        channel.members = None if members is None else set(members)
        return self._add(channel, "CHANNEL_CREATE").id

    def add_group(self, name, members, server=None):
        guild, id = self.guilds[server or self.member_server], self.snowflake()
        guild.roles[id] = (name, set(members))
        self.gateway.emit("GUILD_ROLE_CREATE", {"guild_id": guild.id, "role": guild.role(id, name)})
        return self.key(f"role:{id}")

    async def leave_group(self, key, user):
        """Without the members intent, the bot gets no event."""
        id = key.rpartition(":")[2]
        for guild in self.guilds.values():
            if id in guild.roles:
                guild.roles[id][1].remove(user)

    def add_thread(self, place, members=None):
        """A thread that stands on no message. With `members` it is private, and a place of its own."""
        type = PUBLIC_THREAD if members is None else PRIVATE_THREAD
        return self.start_thread(self.channels[place], self.snowflake(), type, members=members).id

    def archive(self, thread, archived=True, locked=False):
        channel = self.channels[thread]
        channel.archived, channel.locked = archived, locked
        self.gateway.emit("THREAD_UPDATE", channel.wire())
        self._track(channel)

    def dm(self, user):
        if user not in self._dms:
            id = self._dms[user] = self.snowflake()
            self.channels[id] = Channel(id, DM, recipient=self.users[user])
        return self._dms[user]

    def posts(self, place, thread=""):
        channel = self.channels.get(thread or place)
        log = channel.log if channel and channel.where == (place, thread) else ()
        return [message for message in log if message.user is self.bot]

    async def say(
        self, user, place, text, thread="", mention=False, bot=False, at=None, files=None, **extras
    ):
        """At the top level of a forum, this starts a post. `extras` may be `reply_to` or `forwards`."""
        author = User(user, "Robot", bot=True) if bot else self.users[user]
        if bot:
            text, extras = "", {"embeds": [{"type": "rich", "description": text}]} | extras
        text = f"<@{self.bot_id}> {text}" if mention else text
        channel, id = self.channels[place], self.snowflake(at)
        if thread or channel.type == FORUM:
            channel = self.channels.get(thread) or self.start_thread(channel, thread or id, PUBLIC_THREAD)
        if channel.archived:
            self.archive(channel.id, archived=False)
        return self.write(
            author, channel, text, id, uploads=files, type=19 if extras.get("reply_to") else 0, **extras
        )

    async def redeliver(self, message):
        self.gateway.emit("MESSAGE_CREATE", message.event(self.users))

    async def change(self, message, text):
        mention = f"<@{self.bot_id}> "
        if text is None:
            self.delete(message)
        else:
            self.rewrite(message, mention + text if message.text.startswith(mention) else text)

    async def click(self, user, message, value):
        """Return whether the bot acknowledged it within Discord's three seconds."""
        return bool(await self._press(user, message, value))

    async def fill(self, user, message, value, text):
        await self.submit(user, message, await self.open_form(user, message, value), text)

    async def open_form(self, user, message, value):
        response = await self._press(user, message, value)
        assert response, "The bot did not answer the button"
        assert response["type"] == MODAL, "The button opened no form"
        return response["data"]

    async def submit(self, user, message, form, text):
        [label] = form["components"]
        field = {"type": 4, "id": 2, "custom_id": label["component"]["custom_id"], "value": text}
        data = {"custom_id": form["custom_id"], "components": [{"type": 18, "id": 1, "component": field}]}
        return await self._interact(user, message.channel, SUBMIT, data, message)

    async def command(self, user, place, text, thread=""):
        """Discord offers only what is registered, where it is registered."""
        name, _, rest = text.partition(" ")
        command = await self.until(lambda: self.commands.get("threadhand"))
        channel = self.channels[thread or place]
        offered = {option["name"]: option.get("options") for option in command["options"]}
        assert name in offered, f"/threadhand has no {name}"
        assert offered[name] or not rest, f"/threadhand {name} takes no text"
        assert (1 if channel.type == DM else 0) in command["contexts"]
        options = [{"type": 3, "name": offered[name][0]["name"], "value": rest}] if rest else []
        data = {"id": command["id"], "type": 1, "name": command["name"]}
        data["options"] = [{"type": 1, "name": name, "options": options}]
        return bool(await self._interact(user, channel, SLASH, data))

    async def drop_socket(self, resumable=False):
        """With `resumable`, the session lives on and its events are replayed."""
        if not resumable:
            self.gateway.session = None
        self.gateway.close(4000 if resumable else 4009)

    def go_silent(self):
        self.gateway.go_silent()

    def end_waits(self):
        self._door.end_waits()

    def compose(self, user, channel, text, id=None, uploads=None, **extras):
        id = id or self.snowflake()
        attached = {name: self.cdn.store(name, data) for name, data in (uploads or {}).items()}
        extras |= {"attached": attached, "files": {name: upload.shown for name, upload in attached.items()}}
        extras |= {"channel": channel, "user": user}
        return DiscordMessage(id, *channel.where, user.id, text, time_of(id), **extras)

    def write(self, user, channel, text, id=None, **extras):
        message = self.compose(user, channel, text, id, **extras)
        if user is self.bot:
            message.versions.append((time.monotonic(), text))
        if channel.parent:
            self._track(channel)
        self.messages.append(message)
        self.by_id[message.id] = message
        insort(channel.log, message, key=lambda m: int(m.id))
        self._tell("MESSAGE_CREATE", channel, message.event(self.users))
        return message

    def rewrite(self, message, text):
        message.text, message.edited_at = text, time.time()
        if message.user is self.bot:
            message.versions.append((time.monotonic(), text))
        self._tell("MESSAGE_UPDATE", message.channel, message.event(self.users))

    def delete(self, message):
        channel, message.deleted = message.channel, True
        channel.log.remove(message)
        guild = {"guild_id": channel.guild.id} if channel.guild else {}
        self._tell("MESSAGE_DELETE", channel, {"id": message.id, "channel_id": channel.id, **guild})

    def start_thread(self, parent, id, type, **extras):
        assert parent.guild, "Discord has no threads in DMs"
        thread = self._add(Channel(id, type, parent.guild, parent, **extras), "THREAD_CREATE")
        self._track(thread)
        if starter := self.by_id.get(id):
            starter.started = thread
            self._tell("MESSAGE_UPDATE", parent, starter.event(self.users))
        return thread

    async def _press(self, user, message, value):
        data = {"custom_id": value, "component_type": 2}
        return await self._interact(user, message.channel, PRESS, data, message)

    async def _interact(self, user, *details):
        """The bot's response, if it gave one within three seconds."""
        if not self.online:
            return None
        interaction = Interaction(self.snowflake(), self.users[user], *details)
        self.interactions[interaction.token] = interaction
        self.gateway.emit("INTERACTION_CREATE", interaction.wire(self.users, self.bot_id))
        with suppress(TimeoutError):
            await asyncio.wait_for(interaction.acknowledged.wait(), 3)
        return interaction.response

    def _track(self, thread):
        active = thread.guild.active_threads
        active.pop(thread.id, None)
        if not thread.archived:
            active[thread.id] = thread
        if len(active) > ACTIVE_THREADS:
            self.archive(next(iter(active)))

    def _add_guild(self):
        guild = Guild(self.snowflake(), self.bot, self.snowflake(), {self.bot_id})
        self.guilds[guild.id] = guild
        return guild.id

    def _add(self, channel, event):
        self.channels[channel.id] = channel
        channel.guild.channels.append(channel)
        self.gateway.emit(event, channel.wire())
        return channel

    def _tell(self, event, channel, data):
        if channel.bot_may(VIEW):
            self.gateway.emit(event, data)
        self.changed()
