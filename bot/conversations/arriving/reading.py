"""From an inbox item to what the model is shown. It takes look-ups, so it comes after the acknowledgement."""

import asyncio
import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from bot.conversations import personas
from bot.conversations.arriving import attachments
from bot.conversations.arriving.attachments import Fetched
from bot.conversations.services import Services
from bot.documents import Unreadable
from bot.domain import voice
from bot.domain.chat import MessageRef
from bot.domain.messages import Entry, Note, Said
from bot.domain.people import Speaker, Tier, Trust
from bot.domain.text import clip, storable, urls_in
from bot.store.conversations import Conversation
from bot.store.inbox import Item, Kind, Source, State

log = logging.getLogger(__name__)

MOST_EARLIER = 50
EARLIER_SECONDS = 15
LONGEST_CONTEXT = 4000
"""Characters of a quoted or overheard message."""
MOST_NAMES = 10
MOST_FILES = 10
"""For each message that asks, and for all that were overheard before it."""


@dataclass(frozen=True, slots=True)
class Reading:
    said: Said
    problems: tuple[str, ...] = ()
    """What its sender is told."""


Earlier = tuple[MessageRef | None, Said | Note]


class Reader:
    def __init__(self, services: Services, conversation: Conversation) -> None:
        self._services = services
        self._conversation = conversation
        self._channel = services.connections.of(conversation.place)
        self._overheard_files = 0
        self._unclaimed: set[str] = set()

    def tidy(self, logged: Iterable[Entry]) -> None:
        """Delete the files of messages that were read, and then withdrawn or changed."""
        if self._unclaimed:
            for path in self._unclaimed.difference(*(e.files for e in logged if isinstance(e, Said))):
                (self._services.settings.data_dir / path).unlink(missing_ok=True)

    async def read(self, items: Sequence[Item]) -> dict[Item, Reading]:
        """The latest first, as theirs are the files that matter most."""
        return {item: await self._read(item) for item in reversed(items)}

    async def earlier(self, ref: MessageRef) -> list[Earlier]:
        """What was said in the thread before the bot joined it."""
        conversation = self._conversation
        thread = conversation.address
        try:
            async with asyncio.timeout(EARLIER_SECONDS):
                found = await self._channel.history.before(thread, ref, MOST_EARLIER)
        except Exception as error:  # noqa: BLE001 - the request is answered without them
            log.warning("The earlier posts of %s could not be read: %r", thread.key, error)
            return [
                (None, Note("The earlier posts of this thread could not be read. Say so if they matter."))
            ]
        items = [
            Item(-number, None, Kind.HEARD, State.CONTEXT, m.person, m.text, m.sent_at, Source.of(m))
            for number, m in enumerate(found)
            if m.sent_at < conversation.joined_at
        ]
        read = await self.read(items)
        return [
            (item.source.ref if item.source else None, said)
            for item in items
            if (said := read[item].said).speaker.tier is not Tier.BLOCKED
        ]

    async def _read(self, item: Item) -> Reading:
        source, place, overheard = item.source, self._conversation.place, item.kind is Kind.HEARD
        if source and source.bot is not None:
            speaker = Speaker(item.person, f"{storable(source.bot)} (a bot)", Tier.GUEST)
        else:
            speaker = await self._services.people.speaker(item.person, place)
        speaker = item.bounds.cap(speaker)
        own_words = item.bounds.floor and not (source and (source.foreign or source.bot is not None))
        foreign = source and (source.foreign or source.attachments or source.quoted or source.bot is not None)
        said = Said(
            speaker,
            item.text,
            item.sent_at,
            item.id,
            overheard,
            trust=Trust.UNTRUSTED if foreign else min(Trust(speaker.tier), item.bounds.floor),
            links=urls_in(item.text) if own_words and "://" in item.text else (),
        )
        if speaker.tier <= (Tier.GUEST if self._conversation.direct else Tier.BLOCKED):
            return Reading(said)
        text = clip(item.text, LONGEST_CONTEXT) if overheard else item.text
        if source and source.quoted:
            quote = "".join(f"> {line}\n" for line in clip(source.quoted, LONGEST_CONTEXT).splitlines())
            text = f"{quote}\n{text}"
        spelt = await self._channel.directory.spell_out(text, place)
        trust = said.trust if spelt == text else min(said.trust, await self._trust_of_names(text))
        said = replace(said, text=self._services.clean(spelt), trust=trust)
        return await self._with_files(said, source) if source and source.attachments else Reading(said)

    async def _trust_of_names(self, text: str) -> Trust:
        """People choose their own names, so one that is mentioned is their text."""
        people, place = self._channel.directory.mentioned(text), self._conversation.place
        if len(people) > MOST_NAMES:
            return Trust.UNTRUSTED
        named = [await self._services.people.speaker(person, place) for person in people]
        return Trust(min((speaker.tier for speaker in named), default=Tier.OWNER))

    async def _with_files(self, said: Said, source: Source) -> Reading:
        room = MOST_FILES
        if said.overheard:
            room = max(0, MOST_FILES - self._overheard_files)
            self._overheard_files += len(source.attachments)
        settings = self._services.settings
        workspace = personas.workspace(
            settings, self._conversation, personas.of(settings, self._conversation)
        )
        history, wanted = self._channel.history, source.attachments
        found: list[Fetched | Unreadable] = []
        for attachment in wanted[:room]:  # One at a time, which leaves parsers free for other threads.
            found.append(fetched := await attachments.fetch(history, source.ref, attachment, workspace))
            self._unclaimed.update(fetched.paths if isinstance(fetched, Fetched) else ())
        found += [Unreadable(voice.too_many_files(MOST_FILES))] * len(wanted[room:])
        lines, problems = [said.text], []
        for attachment, result in zip(wanted, found, strict=True):
            if isinstance(result, Fetched):
                lines.append(f'[Attached file "{result.name}": {result.description}]')
            else:
                problems.append(voice.file_failed(attachment.name, result.reason))
                lines.append(f"[{problems[-1]}]")
        images = tuple(result.image for result in found if isinstance(result, Fetched) and result.image)
        files = tuple(path for result in found if isinstance(result, Fetched) for path in result.paths)
        said = replace(said, text=self._services.clean("\n".join(lines).strip()), images=images, files=files)
        return Reading(said, () if said.overheard else tuple(map(self._services.clean, problems)))
