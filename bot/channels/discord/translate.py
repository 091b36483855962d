"""Discord's messages and ids as the engine's values."""

import re

import discord

from bot.domain.chat import Incoming, MessageRef
from bot.domain.people import Thread, id_of

PLATFORM = "discord"

_MENTION = re.compile(r"<@[!&]?(\d+)> ?")
_SPOKEN = (discord.MessageType.default, discord.MessageType.reply)


def key_of(snowflake: int) -> str:
    return f"{PLATFORM}:{snowflake}"


def snowflake_of(key: str) -> int:
    return int(id_of(key))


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


def spoken(message: discord.Message) -> bool:
    """Whether a person wrote it, and not a bot, a webhook or Discord itself."""
    return message.type in _SPOKEN and not (message.author.bot or message.author.system)


def text_of(message: discord.Message, bot: int) -> str:
    names = _names(message, bot)
    return _MENTION.sub(lambda found: "" if int(found[1]) in names else found[0], message.content).strip()


def incoming(message: discord.Message, channel: discord.abc.Snowflake, bot: int) -> Incoming:
    thread, direct = thread_of(channel), isinstance(channel, discord.DMChannel)
    names, replied_to = _names(message, bot), _replied_to(message)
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
        mentions_bot=replied_to == bot or not names.isdisjoint(mentioned),
        addresses_other=opens_with_other or replied_to not in (None, bot, message.author.id),
    )


def _names(message: discord.Message, bot: int) -> set[int]:
    """The ids by which a message may call the bot. Autocomplete often picks its role, of the same name."""
    return {bot, *(role.id for role in message.role_mentions if role.tags and role.tags.bot_id == bot)}


def _replied_to(message: discord.Message) -> int | None:
    target = message.reference and message.reference.resolved
    return target.author.id if isinstance(target, discord.Message) else None
