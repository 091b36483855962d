"""Progress: typing, then a message that is edited as the answer grows."""

from collections.abc import Sequence

from bot.channels.discord import translate
from bot.channels.discord.client import Client
from bot.channels.discord.messages import Messages
from bot.domain.channel import Allowance, Call
from bot.domain.chat import MessageRef, Post
from bot.domain.people import Thread

# Together, under half of the global 50 requests a second. Ending a draft costs no more than an answer.
_PROGRESS = Allowance("discord progress", 10, 1)
_DRAFTS = Allowance("discord drafts", 14, 1)

# A channel takes five posts, and five edits, in five seconds. discord.py holds back the result of the fifth
# until the bucket refills, so progress stops at three, and the answer is the fourth.
_BUCKET_CALLS, _BUCKET_SECONDS = 3, 5.1


class DiscordLive:
    def __init__(self, client: Client, messages: Messages) -> None:
        self._client = client
        self._messages = messages

    def allowances(self, call: Call, thread: Thread) -> Sequence[Allowance]:
        match call:
            case Call.SEEN:
                return _PROGRESS, _bucket("typing", thread)
            case Call.DRAFT:
                return _DRAFTS, _bucket("posts", thread)
            case Call.UPDATE:
                evenly = Allowance(f"discord pace {thread.key}", 1, _BUCKET_SECONDS / _BUCKET_CALLS)
                return _PROGRESS, _bucket("edits", thread), evenly
            case Call.POST:
                return _PROGRESS, _bucket("posts", thread), _bucket("edits", thread)

    async def seen(self, thread: Thread, ref: MessageRef) -> None:
        self._client.throttle.give_way()
        channel = translate.channel_id(thread)
        await self._client.ask(("typing", channel), lambda: self._client.http.send_typing(channel))

    async def update(self, ref: MessageRef, post: Post) -> bool:
        self._client.throttle.give_way()
        return await self._messages.edit(ref, post)


def _bucket(name: str, thread: Thread) -> Allowance:
    return Allowance(f"discord {name} {thread.key}", _BUCKET_CALLS, _BUCKET_SECONDS)
