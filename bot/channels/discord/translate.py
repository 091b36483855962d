"""Discord's messages and ids as the engine's values."""

import re

import discord

from bot.channels.discord import rich
from bot.domain.chat import Attachment, Incoming, MessageRef
from bot.domain.people import Thread, id_of

PLATFORM = "discord"

_MENTION = re.compile(r"<@[!&]?(\d+)> ?")
_ROLE = re.compile(rf"{PLATFORM}:role:([0-9]+)")
_SPOKEN = (
    discord.MessageType.default,
    discord.MessageType.reply,
    discord.MessageType.chat_input_command,
    discord.MessageType.context_menu_command,
)


def key_of(snowflake: int) -> str:
    return f"{PLATFORM}:{snowflake}"


def snowflake_of(key: str) -> int:
    return int(id_of(key))


def role_of(key: str) -> int | None:
    """The id in `discord:role:7`. None for any other key."""
    found = _ROLE.fullmatch(key)
    return int(found[1]) if found else None


def time_of(snowflake: int) -> float:
    """The low bits count as a fraction of the millisecond, so that times sort as ids do."""
    return (snowflake / 2**22 + discord.utils.DISCORD_EPOCH) / 1000


def snowflake_before(time: float) -> int:
    return max(0, int(time * 1000) - discord.utils.DISCORD_EPOCH - 1) << 22


def channel_id(thread: Thread) -> int:
    """To Discord a thread is a channel."""
    return int(thread.id) if thread.id else snowflake_of(thread.place)


def thread_of(channel: discord.abc.Snowflake) -> Thread:
    if not isinstance(channel, discord.Thread):
        return Thread(key_of(channel.id))
    # A private thread has readers of its own, so it shares nothing with its channel.
    return Thread(key_of(channel.id if channel.is_private() else channel.parent_id), str(channel.id))


def ref_of(message: discord.Message) -> MessageRef:
    return MessageRef(str(message.channel.id), str(message.id))


def spoken(message: discord.Message, bot: int) -> bool:
    """Whether a person, another bot or a webhook wrote it, and not this bot or Discord itself."""
    return message.type in _SPOKEN and message.author.id != bot and not message.author.system


def text_of(message: discord.Message, bot: int) -> str:
    names = _names(message, bot)
    text = _MENTION.sub(lambda found: "" if int(found[1]) in names else found[0], message.content)
    # Under a person's message, embeds are previews of links: other people's words.
    return "\n".join([text, *(rich.words(message) if message.author.bot else ())]).strip()


def files_of(message: discord.Message) -> list[discord.Attachment]:
    """Its own, and those of a message that it forwards."""
    return [*message.attachments, *(file for copy in message.message_snapshots for file in copy.attachments)]


def incoming(message: discord.Message, channel: discord.abc.Snowflake, bot: int) -> Incoming:
    thread, direct = thread_of(channel), isinstance(channel, discord.DMChannel)
    names, target = _names(message, bot), _replied_to(message)
    replied_to = target and target.author.id
    mentioned = {user.id for user in message.mentions} | {role.id for role in message.role_mentions}
    opening = _MENTION.match(message.content)
    opens_with_other = opening is not None and int(opening[1]) not in names
    return Incoming(
        ref=ref_of(message),
        thread=thread if thread.id or direct else Thread(thread.place, str(message.id)),
        person=key_of(message.author.id),
        text=text_of(message, bot),
        sent_at=time_of(message.id),
        direct=direct,
        mentions_bot=not message.author.bot and (replied_to == bot or not names.isdisjoint(mentioned)),
        addresses_other=opens_with_other or replied_to not in (None, bot, message.author.id),
        attachments=tuple(Attachment(str(file.id), file.filename, file.size) for file in files_of(message)),
        quoted=_quoted(message, channel, bot),
        bot=message.author.display_name if message.author.bot else None,
    )


def _names(message: discord.Message, bot: int) -> set[int]:
    """The ids by which a message may call the bot. Autocomplete often picks its role, of the same name."""
    return {bot, *(role.id for role in message.role_mentions if role.tags and role.tags.bot_id == bot)}


def _replied_to(message: discord.Message) -> discord.Message | None:
    target = message.reference and message.reference.resolved
    return target if isinstance(target, discord.Message) else None


def _quoted(message: discord.Message, channel: discord.abc.Snowflake, bot: int) -> str:
    if forwarded := _forwarded(message):
        return forwarded
    if target := _replied_to(message):
        files = (f"[file: {file.filename}]" for file in files_of(target))
        parts = (text_of(target, bot), _forwarded(target), *files)
        return f"{target.author.display_name}: " + "\n".join(filter(None, parts))
    # Only a forum post shares its id with a message inside it. Its title is often half of the question.
    if isinstance(channel, discord.Thread) and channel.id == message.id:
        return f"Title of the post: {channel.name}"
    return ""


def _forwarded(message: discord.Message) -> str:
    """Discord does not say who wrote a forwarded message."""
    copies = ("\n".join([copy.content, *rich.words(copy)]).strip() for copy in message.message_snapshots)
    return "\n".join(f"Forwarded, author unknown: {copy}" for copy in copies)
