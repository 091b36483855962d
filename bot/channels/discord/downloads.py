"""Fetches attachments. Their URLs are signed and expire, so each download asks for a fresh one."""

from collections.abc import AsyncIterator

import aiohttp
import discord

from bot.channels.discord import translate
from bot.channels.discord.client import GONE, Client, Rejected
from bot.channels.downloads import TIMEOUT, chunks
from bot.domain.channel import NoDownload, Unavailable
from bot.domain.chat import Attachment, MessageRef

_HTML = "text/html"


async def download(client: Client, ref: MessageRef, attachment: Attachment) -> AsyncIterator[bytes]:
    file = await _refetch(client, ref, attachment)
    # A session of its own has no token to give away. Uncompressed, the length can be compared.
    async with (
        aiohttp.ClientSession(timeout=TIMEOUT, headers={"Accept-Encoding": "identity"}) as session,
        session.get(file.url, allow_redirects=False) as response,
    ):
        async for chunk in chunks(response, is_sign_in=_is_other_page(response, file)):
            yield chunk


async def _refetch(client: Client, ref: MessageRef, attachment: Attachment) -> discord.Attachment:
    channel = client.get_partial_messageable(int(ref.channel))
    try:
        message = await client.ask(("message", channel.id), lambda: channel.fetch_message(int(ref.id)))
    except Rejected as error:
        raise NoDownload(Unavailable.GONE if error.code in GONE else Unavailable.SIGN_IN) from error
    if file := discord.utils.get(translate.files_of(message), id=int(attachment.id)):
        return file
    raise NoDownload(Unavailable.GONE)


def _is_other_page(response: aiohttp.ClientResponse, file: discord.Attachment) -> bool:
    if response.content_type != _HTML:
        return False
    if response.content_length is None:
        return not (file.content_type or "").startswith(_HTML)
    return response.content_length != file.size
