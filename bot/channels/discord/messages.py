"""Sends and changes the bot's own messages."""

import discord

from bot.channels.discord import render, translate
from bot.channels.discord.client import GONE, Client, Code, Rejected
from bot.channels.discord.threads import Threads
from bot.domain.chat import MessageRef, Post, Sign
from bot.domain.people import Thread


class Messages:
    def __init__(self, client: Client, threads: Threads) -> None:
        self._client = client
        self._threads = threads

    async def post(self, thread: Thread, post: Post, key: str) -> MessageRef:
        if post.draft:
            self._client.throttle.give_way()
        channel = self._client.get_partial_messageable(translate.channel_id(thread))
        files = await render.files(post)
        message = await self._client.ask(
            ("post", channel.id),
            lambda: channel.send(
                render.content(post),
                nonce=key,
                files=files,
                view=render.view(post) or discord.utils.MISSING,
                allowed_mentions=render.mentions(post),
                suppress_embeds=True,
            ),
        )
        return translate.ref_of(message)

    async def edit(self, ref: MessageRef, post: Post | None) -> bool:
        try:
            await self._edit_even_if_archived(ref, post)
        except Rejected as error:
            if error.code not in GONE:
                raise
            return False
        return True

    async def mark(self, ref: MessageRef, sign: Sign) -> None:
        message = self._message(ref)
        await self._client.ask(("mark", ref.channel), lambda: message.add_reaction(render.REACTIONS[sign]))

    async def _edit_even_if_archived(self, ref: MessageRef, post: Post | None) -> None:
        try:
            await self._edit(ref, post)
        except Rejected as error:
            if error.code != Code.THREAD_ARCHIVED:
                raise
            await self._threads.unarchive(int(ref.channel))
            await self._edit(ref, post)

    async def _edit(self, ref: MessageRef, post: Post | None) -> None:
        message = self._message(ref)
        if post is None:
            await self._client.ask(("delete", ref.channel), message.delete)
            return
        content, view, mentions = render.content(post), render.view(post), render.mentions(post)
        await self._client.ask(
            ("edit", ref.channel), lambda: message.edit(content=content, view=view, allowed_mentions=mentions)
        )

    def _message(self, ref: MessageRef) -> discord.PartialMessage:
        """Unlike `Message.edit`, editing one of these leaves embeds suppressed."""
        return self._client.get_partial_messageable(int(ref.channel)).get_partial_message(int(ref.id))
