"""The words in a message's embeds and components, which is where alert bots put them."""

from collections.abc import Iterable, Iterator

import discord


def words(message: discord.Message | discord.MessageSnapshot) -> list[str]:
    found = [*(text for embed in message.embeds for text in _embed(embed)), *_components(message.components)]
    return [text for text in found if text]


def _embed(embed: discord.Embed) -> Iterator[str | None]:
    yield from (embed.author.name, embed.title, embed.url, embed.description)
    yield from (f"{field.name}: {field.value}" for field in embed.fields)
    yield embed.footer.text


def _components(components: Iterable[discord.Component]) -> Iterator[str]:
    for component in components:
        if isinstance(component, discord.TextDisplay):
            yield component.content
        elif isinstance(component, discord.Container | discord.SectionComponent):
            yield from _components(component.children)
