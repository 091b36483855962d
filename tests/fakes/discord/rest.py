"""The REST routes, with Discord's rules and error codes."""

import re
import time
from bisect import bisect_left, bisect_right

from tests.fakes.discord.door import BODY, FILES
from tests.fakes.discord.things import (
    EPHEMERAL,
    FORUM,
    MODAL,
    PUBLIC_THREAD,
    READ_HISTORY,
    REPLY,
    SILENT,
    SLASH,
    SUBMIT,
    TEXT,
    THINKING,
    UPLOAD_LIMIT,
    VIEW,
    ApiError,
    time_of,
)

COMMANDS = "/applications/{application_id}/commands"
CHANNEL = "/channels/{channel_id}"
MESSAGE = CHANNEL + "/messages/{message_id}"


def units(text):
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def pings(text, allowed):
    allowed = {"parse": ["users", "roles", "everyone"]} if allowed is None else allowed
    found, parse = set(), allowed.get("parse") or ()
    for kind, pattern in ("users", r"<@!?(\d+)>"), ("roles", r"<@&(\d+)>"):
        listed = {str(id) for id in allowed.get(kind) or ()}
        ids = {id for id in re.findall(pattern, text) if kind in parse or id in listed}
        found |= ids if kind == "users" else {"everyone" for _ in ids}
    if "everyone" in parse and re.search("@(everyone|here)", text):
        found.add("everyone")
    return found


def content_of(body):
    text = (body.get("content") or "").strip()
    if units(text) > 2000:
        raise ApiError(400, 50035, "Invalid Form Body: content must be 2000 or fewer in length")
    return text


def trimmed(option):
    """As Discord stores a command: without what is empty or false."""
    option = option | {"options": [trimmed(inner) for inner in option.get("options") or ()]}
    return {name: value for name, value in option.items() if value}


def buttons_of(rows):
    buttons = [button for row in rows for button in row.get("components", ()) if "custom_id" in button]
    if len(rows) > 5 or len({button["custom_id"] for button in buttons}) < len(buttons):
        raise ApiError(400, 50035, "Invalid Form Body: too many rows, or a custom_id used twice")
    return {button.get("label"): button["custom_id"] for button in buttons}


class Rest:
    def __init__(self, fake, door):
        self.fake, self.door = fake, door
        self.nonces = {}
        for route in [
            ("GET", "/users/@me", "login", self.me),
            ("GET", "/oauth2/applications/@me", "application", self.application),
            ("GET", COMMANDS, "commands", lambda *_: list(fake.commands.values())),
            ("PUT", COMMANDS, "register", self.register),
            ("POST", "/users/@me/channels", "direct", self.direct),
            ("GET", "/users/@me/guilds", "servers", self.servers),
            ("GET", "/guilds/{guild_id}", "server", self.server),
            ("GET", "/guilds/{guild_id}/channels", "places", lambda _, id: self.guild(id).wire()["channels"]),
            ("GET", "/guilds/{guild_id}/threads/active", "places", self.active_threads),
            ("GET", "/gateway/bot", "shards", lambda _: fake.gateway.advice()),
            ("GET", "/guilds/{guild_id}/members/{user_id}", "person", self.member),
            ("GET", CHANNEL, "place", lambda _, id: self.channel(id).wire()),
            ("PATCH", CHANNEL, "reopen", self.reopen),
            ("POST", CHANNEL + "/typing", "typing", self.typing),
            ("GET", CHANNEL + "/thread-members/{user_id}", "person", self.thread_member),
            ("GET", CHANNEL + "/messages", "history", self.history),
            ("POST", CHANNEL + "/messages", "post", self.post),
            ("GET", MESSAGE, "message", lambda _, *ids: self.message(*ids).wire(fake.users)),
            ("PATCH", MESSAGE, "edit", self.edit),
            ("DELETE", MESSAGE, "delete", lambda _, *ids: fake.delete(self.message(*ids))),
            ("POST", MESSAGE + "/threads", "open", self.open),
            ("PUT", MESSAGE + "/reactions/{emoji_name}/@me", "mark", self.mark),
            ("DELETE", MESSAGE + "/reactions/{emoji_name}/@me", "unmark", self.unmark),
            ("POST", "/interactions/{interaction_id}/{interaction_token}/callback", "ack", self.callback),
            ("POST", "/webhooks/{webhook_id}/{webhook_token}", "whisper", self.follow_up),
        ]:
            door.route(*route)

    def channel(self, id):
        if not (channel := self.fake.channels.get(id)):
            raise ApiError(404, 10003, "Unknown Channel")
        if not channel.bot_may(VIEW):
            raise ApiError(403, 50001, "Missing Access")
        return channel

    def message(self, channel_id, id):
        channel, message = self.channel(channel_id), self.fake.by_id.get(id)
        if not message or message.deleted or message.channel is not channel:
            raise ApiError(404, 10008, "Unknown Message")
        return message

    def active_message(self, channel_id, id):
        message = self.message(channel_id, id)
        if message.channel.archived:
            raise ApiError(400, 50083, "Thread is archived")
        return message

    def me(self, request):
        self.door.forget_short_waits()
        return self.fake.bot.wire()

    def application(self, request):
        bot = self.fake.bot
        about = {"id": bot.id, "name": bot.name, "description": "", "icon": None, "owner": bot.wire()}
        about |= {"flags": self.fake.message_content << 19, **self.fake.application}
        return about | {"bot_public": False, "bot_require_code_grant": False, "verify_key": ""}

    def active_threads(self, request, id):
        return {"threads": self.guild(id).wire()["threads"], "members": []}

    def servers(self, request):
        joined = [guild.wire() for guild in self.fake.guilds.values() if self.fake.bot_id in guild.members]
        return [{"id": guild["id"], "name": guild["name"]} for guild in joined]

    def server(self, request, id):
        only_in_events = ("unavailable", "member_count", "members", "channels", "threads")
        return {key: value for key, value in self.guild(id).wire().items() if key not in only_in_events}

    def guild(self, id):
        if id not in self.fake.guilds or self.fake.bot_id not in self.fake.guilds[id].members:
            raise ApiError(404, 10004, "Unknown Guild")
        return self.fake.guilds[id]

    def register(self, request, application):
        fake = self.fake
        added = {"application_id": application, "default_member_permissions": None, "nsfw": False}
        fake.commands = {
            each["name"]: trimmed(each) | added | {"id": fake.snowflake()} for each in request[BODY]
        }
        return list(fake.commands.values())

    def direct(self, request):
        user = str(request[BODY]["recipient_id"])
        if user not in self.fake.users:
            raise ApiError(400, 50033, "Invalid Recipient(s)")
        return self.channel(self.fake.dm(user)).wire()

    def typing(self, request, id):
        channel = self.channel(id)
        for message in (*channel.log, self.fake.by_id.get(id)):
            if message and not message.user.bot:
                message.seen = True

    def member(self, request, guild_id, user_id):
        if not (guild := self.fake.guilds.get(guild_id)):
            raise ApiError(404, 10004, "Unknown Guild")
        if user_id not in guild.members:
            raise ApiError(404, 10007, "Unknown Member")
        user = self.fake.users[user_id]
        return guild.member(user) | {"user": user.wire()}

    def thread_member(self, request, channel_id, user_id):
        if user_id not in (self.channel(channel_id).members or ()):
            raise ApiError(404, 10007, "Unknown Member")
        return {"id": channel_id, "user_id": user_id, "join_timestamp": "2024-01-01T00:00:00Z", "flags": 0}

    def reopen(self, request, id):
        thread = self.channel(id)
        if request[BODY].get("archived") is False:
            self.wake(thread)
        return thread.wire()

    def wake(self, channel):
        if channel.locked:
            raise ApiError(403, 160005, "Thread is locked")
        if channel.archived:
            self.fake.archive(channel.id, archived=False)

    def history(self, request, id):
        channel, query = self.channel(id), request.query
        if not 1 <= (limit := int(query.get("limit", 50))) <= 100:
            raise ApiError(400, 50035, "Invalid Form Body: limit must be 1 to 100")
        log = channel.log if channel.bot_may(READ_HISTORY) else []
        if "after" in query:
            start = bisect_right(log, int(query["after"]), key=lambda m: int(m.id))
            page = log[start : start + limit]
        else:
            end = bisect_left(log, int(query.get("before", 1 << 64)), key=lambda m: int(m.id))
            page = log[max(end - limit, 0) : end]
        return [message.wire(self.fake.users) for message in reversed(page)]

    def post(self, request, id):
        fake, body, channel = self.fake, request[BODY], self.channel(id)
        nonce = str(body["nonce"]) if body.get("nonce") else None
        first = self.nonces.get(nonce) if body.get("enforce_nonce") else None
        if first and time.time() - first.at < fake.nonce_seconds:
            return self.message(first.channel.id, first.id).wire(fake.users) | {"nonce": nonce}
        text, rows = content_of(body), body.get("components") or []
        if not (text or rows or request[FILES] or body.get("embeds")):
            raise ApiError(400, 50006, "Cannot send an empty message")
        if channel.type == FORUM:
            raise ApiError(400, 50008, "Cannot send messages in a non-text channel")
        if any(len(data) > UPLOAD_LIMIT for data in request[FILES].values()):
            raise ApiError(413, 40005, "Request entity too large")
        self.wake(channel)
        extras = {"buttons": buttons_of(rows), "components": rows, "uploads": request[FILES], "nonce": nonce}
        extras |= {"pings": pings(text, body.get("allowed_mentions")), "flags": body.get("flags") or 0}
        message = fake.write(fake.bot, channel, text, **extras)
        if nonce:
            self.nonces[nonce] = message
        return message.wire(fake.users) | {"nonce": nonce}

    def edit(self, request, *ids):
        body, message = request[BODY], self.active_message(*ids)
        if message.user is not self.fake.bot:
            raise ApiError(403, 50005, "Cannot edit a message authored by another user")
        text = content_of(body) if "content" in body else message.text
        if not (text or body.get("components", message.components) or message.files):
            raise ApiError(400, 50006, "Cannot send an empty message")
        if "components" in body:
            message.buttons, message.components = buttons_of(body["components"]), body["components"]
        if body.get("attachments") == []:
            message.files, message.attached = {}, {}
        message.flags = body.get("flags", message.flags)
        message.pings = pings(text, body.get("allowed_mentions"))
        self.fake.rewrite(message, text)
        return message.wire(self.fake.users)

    def open(self, request, channel_id, id):
        if self.channel(channel_id).type != TEXT:
            raise ApiError(400, 50024, "Cannot execute action on this channel type")
        message, name = self.message(channel_id, id), request[BODY]["name"].strip()
        if message.started:
            raise ApiError(400, 160004, "A thread has already been created for this message")
        if not 1 <= units(name) <= 100:
            raise ApiError(400, 50035, "Invalid Form Body: name must be 1 to 100 in length")
        return self.fake.start_thread(message.channel, id, PUBLIC_THREAD, name=name).wire()

    def mark(self, request, channel_id, id, emoji):
        reactions = self.active_message(channel_id, id).reactions
        if emoji not in reactions:
            reactions.append(emoji)

    def unmark(self, request, channel_id, id, emoji):
        message = self.active_message(channel_id, id)
        message.reactions = [other for other in message.reactions if other != emoji]

    def callback(self, request, id, token):
        interaction = self.fake.interactions.get(token)
        if interaction and interaction.acknowledged.is_set():
            raise ApiError(400, 40060, "Interaction has already been acknowledged.")
        if not interaction or time.time() - time_of(interaction.id) > 3:
            raise ApiError(404, 10062, "Unknown interaction")
        response = request[BODY]
        if (interaction.type, response["type"]) in ((SUBMIT, MODAL), (SLASH, SILENT)):
            raise ApiError(400, 50035, "Invalid Form Body: that response does not suit this interaction")
        interaction.response = response
        interaction.acknowledged.set()
        if response["type"] == REPLY:
            self.answer(interaction, response["data"])
        return {"interaction": {"id": id, "type": interaction.type}}

    def follow_up(self, request, application, token):
        interaction = self.fake.interactions.get(token)
        if not interaction or not interaction.acknowledged.is_set():
            raise ApiError(404, 10015, "Unknown Webhook")
        if time.time() - time_of(interaction.id) > 15 * 60:
            raise ApiError(401, 50027, "Invalid Webhook Token")
        body = request[BODY]
        if interaction.response["type"] == THINKING:  # Deferring has fixed who sees the answer.
            body = body | {"flags": (interaction.response.get("data") or {}).get("flags", 0)}
        return self.answer(interaction, body).wire(self.fake.users)

    def answer(self, interaction, body):
        fake, text, channel = self.fake, content_of(body), interaction.channel
        if not (body.get("flags") or 0) & EPHEMERAL:
            return fake.write(fake.bot, channel, text, pings=pings(text, body.get("allowed_mentions")))
        fake.whispers[interaction.user.id].append(text)
        return fake.compose(fake.bot, channel, text, flags=body["flags"])
