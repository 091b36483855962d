"""What exists on Discord, and how each thing looks on the wire."""

import asyncio
import itertools
import mimetypes
import re
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime

from bot.channels.discord.invite import PERMISSIONS
from tests.fakes.platform import SIGN_IN, Message

EPOCH_MS = 1_420_070_400_000
TEXT, DM, VOICE, PUBLIC_THREAD, PRIVATE_THREAD, FORUM = 0, 1, 2, 11, 12, 15
SLASH, PRESS, SUBMIT = 2, 3, 5
REPLY, THINKING, SILENT, MODAL = 4, 5, 6, 9
"""An interaction's first response."""
VIEW, READ_HISTORY = 1 << 10, 1 << 16
UPLOAD_LIMIT = 10 << 20
SUPPRESS_EMBEDS, HAS_THREAD, EPHEMERAL = 4, 32, 64


class ApiError(Exception):
    def __init__(self, status, code, message):
        self.status, self.body = status, {"code": code, "message": message}


class Snowflakes:
    """Ids whose low bits hold the microseconds, so that no two share a time."""

    def __init__(self):
        self._last = 0
        self._backdated = itertools.count()

    def __call__(self, at=None):
        if at is None:
            micros = self._last = max(self._last + 1, time.time_ns() // 1000 + 1)
        else:
            micros = int(at * 1e6) + next(self._backdated)
        return str(((micros - EPOCH_MS * 1000) << 22) // 1000)


def time_of(id):
    return (int(id) / 2**22 + EPOCH_MS) / 1000


def stamp(at):
    return datetime.fromtimestamp(at, UTC).isoformat()


@dataclass(eq=False)
class User:
    id: str
    name: str
    bot: bool = False

    def wire(self):
        names = {"username": self.name.lower(), "global_name": self.name, "discriminator": "0"}
        return {"id": self.id, "avatar": None, "bot": self.bot, **names}


@dataclass(eq=False)
class Guild:
    id: str
    bot: User
    bot_role: str
    members: set = field(default_factory=set)
    channels: list = field(default_factory=list)
    roles: dict = field(default_factory=dict)
    """Id to name and holders."""
    active_threads: dict = field(default_factory=dict)
    """By id, with the one that has been quiet longest first."""

    def member(self, user):
        roles = [self.bot_role] if user is self.bot else []
        roles += [id for id, (_, holders) in self.roles.items() if user.id in holders]
        return {"roles": roles, "joined_at": "2024-01-01T00:00:00+00:00", "flags": 0, "nick": None}

    def role(self, id, name):
        return {
            "id": id,
            "name": name,
            "permissions": str(PERMISSIONS),
            "position": 0,
            "colors": {"primary_color": 0},
        }

    def wire(self):
        roles = [
            self.role(self.id, "@everyone"),
            *(self.role(id, name) for id, (name, _) in self.roles.items()),
        ]
        managed = self.role(self.bot_role, self.bot.name) | {"tags": {"bot_id": self.bot.id}, "managed": True}
        return {
            "id": self.id,
            "name": f"server-{self.id}",
            "unavailable": False,
            "owner_id": "1",
            "member_count": len(self.members),
            "roles": [*roles, managed],
            "members": [self.member(self.bot) | {"user": self.bot.wire()}],
            "channels": [c.wire() for c in self.channels if not c.parent],
            "threads": [c.wire() for c in self.channels if c.parent and not c.archived],
        }


@dataclass(eq=False)
class Channel:
    id: str
    type: int
    guild: Guild | None = None
    parent: "Channel | None" = None
    name: str = "general"
    members: set | None = None
    """Who is in a private channel or thread, besides the bot."""
    recipient: User | None = None
    denied: int = 0
    """Permissions that the bot lacks here."""
    no_history: set = field(default_factory=set)
    """People who see only what is said while they watch."""
    archived: bool = False
    locked: bool = False
    log: list = field(default_factory=list)
    """Messages in id order."""

    @property
    def where(self):
        """The place and thread that the adapter gives its messages. A private thread is its own place."""
        if self.type == PUBLIC_THREAD:
            return self.parent.id, self.id
        return self.id, self.id if self.parent else ""

    def bot_may(self, permission):
        return not (self.parent or self).denied & permission

    def wire(self):
        common = {"id": self.id, "type": self.type, "last_message_id": self.log[-1].id if self.log else None}
        if self.type == DM:
            return common | {"recipients": [self.recipient.wire()]}
        common |= {"guild_id": self.guild.id, "name": self.name}
        if not self.parent:
            voice = {"bitrate": 64000, "user_limit": 0} if self.type == VOICE else {}
            return common | voice | {"position": 0, "permission_overwrites": self._overwrites()}
        state = {"archived": self.archived, "locked": self.locked, "auto_archive_duration": 1440}
        return common | {
            "parent_id": self.parent.id,
            "owner_id": "1",
            "message_count": len(self.log),
            "member_count": 1,
            "thread_metadata": state | {"archive_timestamp": stamp(time_of(self.id))},
        }

    def _overwrites(self):
        rows = [(self.guild.bot.id, 1, VIEW & ~self.denied, self.denied)]
        rows += [(user, 1, 0, READ_HISTORY) for user in self.no_history]
        if self.members is not None:
            rows += [(self.guild.id, 0, 0, VIEW), *((user, 1, VIEW, 0) for user in self.members)]
        return [{"id": id, "type": kind, "allow": str(yes), "deny": str(no)} for id, kind, yes, no in rows]


@dataclass(eq=False)
class Upload:
    id: str
    name: str
    data: bytes
    """Or `SIGN_IN`."""
    cdn: object

    @property
    def shown(self):
        try:
            return self.data if self.data is SIGN_IN else self.data.decode()
        except UnicodeDecodeError:
            return self.data

    @property
    def type(self):
        return mimetypes.guess_type(self.name)[0] or "application/octet-stream"

    def wire(self):
        url, size = self.cdn.sign(self), 1000 if self.data is SIGN_IN else len(self.data)
        about = {"filename": self.name, "size": size, "content_type": self.type}
        return {"id": self.id, "url": url, "proxy_url": url, **about}


@dataclass(eq=False)
class DiscordMessage(Message):
    channel: Channel = field(default=None, repr=False)
    user: User = field(default=None, repr=False)
    type: int = field(default=0, repr=False)
    flags: int = field(default=0, repr=False)
    nonce: str | None = field(default=None, repr=False)
    components: list = field(default_factory=list, repr=False)
    attached: dict = field(default_factory=dict, repr=False)
    """Name to `Upload`."""
    reply_to: "DiscordMessage | None" = field(default=None, repr=False)
    forwards: "DiscordMessage | None" = field(default=None, repr=False)
    embeds: list = field(default_factory=list, repr=False)
    edited_at: float | None = field(default=None, repr=False)
    started: Channel | None = field(default=None, repr=False)
    """The thread that was opened on it."""

    @property
    def unfurls(self):
        return "://" in self.text and not self.flags & SUPPRESS_EMBEDS

    def wire(self, users):
        """As REST gives it: with no server, member or nonce."""
        mentioned = dict.fromkeys(re.findall(r"<@!?(\d+)>", self.text))
        data = {
            "id": self.id,
            "channel_id": self.channel.id,
            "type": self.type,
            "author": self.user.wire(),
            "content": self.text,
            "timestamp": stamp(self.at),
            "edited_timestamp": self.edited_at and stamp(self.edited_at),
            "flags": self.flags | (HAS_THREAD if self.started else 0),
            "mentions": [users[id].wire() for id in mentioned if id in users],
            "mention_roles": re.findall(r"<@&(\d+)>", self.text),
            "components": self.components,
            "attachments": [upload.wire() for upload in self.attached.values()],
            "embeds": self.embeds,
        }
        if self.started:
            data["thread"] = self.started.wire()
        if target := self.reply_to:
            data["message_reference"] = {"message_id": target.id, "channel_id": target.channel.id}
            data["referenced_message"] = None if target.deleted else target.wire(users)
        if source := self.forwards:
            data["message_reference"] = {"type": 1, "message_id": source.id, "channel_id": source.channel.id}
            copy = {name: value for name, value in source.wire(users).items() if name not in ("id", "author")}
            data["message_snapshots"] = [{"message": copy}]
        return data

    def event(self, users):
        data = self.wire(users)
        if self.nonce:
            data["nonce"] = self.nonce
        if guild := self.channel.guild:
            data |= {"guild_id": guild.id, "member": guild.member(self.user)}
            for mention in data["mentions"]:
                if mention["id"] in guild.members:
                    mention["member"] = guild.member(users[mention["id"]])
        return data


@dataclass(eq=False)
class Interaction:
    id: str
    user: User
    channel: Channel
    type: int
    data: dict
    message: DiscordMessage | None = None
    response: dict | None = None
    """The bot's first."""
    acknowledged: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def token(self):
        return f"interaction-{self.id}"

    def wire(self, users, application):
        channel, user = self.channel, self.user.wire()
        who = {"user": user}
        if guild := channel.guild:
            who = {"guild_id": guild.id, "member": guild.member(self.user) | who}
        if self.message:
            who["message"] = self.message.wire(users)
        return who | {
            "id": self.id,
            "application_id": application,
            "type": self.type,
            "token": self.token,
            "version": 1,
            "attachment_size_limit": UPLOAD_LIMIT,
            "channel_id": channel.id,
            "channel": channel.wire(),
            "data": self.data,
        }
