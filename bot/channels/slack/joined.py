"""The conversations that the bot is in."""

from bot.channels.slack.api import Call, Json, collect

CHANNELS = "public_channel,private_channel"


async def joined(call: Call, kinds: str = f"{CHANNELS},mpim,im") -> list[Json]:
    return await collect(
        call, "users.conversations", "channels", types=kinds, exclude_archived=True, limit=999
    )
