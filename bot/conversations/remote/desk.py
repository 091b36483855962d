"""One person's way in. They see what they could see in chat, and anything else looks missing."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, TypeVar

from sqlalchemy import Connection

from bot.conversations.remote import views
from bot.conversations.remote.refusal import Refusal, Why
from bot.domain.people import Speaker, Thread, Tier, platform_of
from bot.domain.voice import remote as words
from bot.store import browsing, conversations, web
from bot.store.conversations import Conversation

if TYPE_CHECKING:  # The command line lists conversations without loading the engine.
    from bot.conversations.services import Services

T = TypeVar("T")

LOOK_UP_SECONDS = 10
BEFORE = r"[0-9]{1,12}(\.[0-9]{1,20})?_[0-9]{1,18}"
"""The shape of `Page.next`."""
KEY = r"[A-Za-z0-9_.:-]{1,100}"
"""The shape of a caller's name for a conversation."""
_SCANNED_AT_ONCE = 100


@dataclass(frozen=True, slots=True)
class Desk:
    services: "Services"
    speaker: Speaker
    place: str
    """Their own, in the HTTP channel."""
    overseeing: bool = False
    """An owner then reads every conversation. Whoever sets it records that in the audit trail."""

    @staticmethod
    async def of(services: "Services", person: str, place: str) -> "Desk":
        """With their tier as it is now. `place` is from `web.place_of`."""
        try:
            async with asyncio.timeout(LOOK_UP_SECONDS):
                speaker = await services.people.speaker(person, web.NO_PLACE)
        except TimeoutError:
            raise Refusal(Why.UNAVAILABLE, words.NOT_LOOKED_UP) from None
        if speaker.tier is Tier.BLOCKED:
            raise Refusal(Why.FORBIDDEN, words.BLOCKED)
        if not speaker.looked_up:  # The config's tier alone would outlive a closed account.
            raise Refusal(Why.UNAVAILABLE, words.NOT_LOOKED_UP)
        return Desk(services, speaker, place)

    async def again(self) -> "Desk":
        """For whatever outlasts a request."""
        return replace(await Desk.of(self.services, self.person, self.place), overseeing=self.overseeing)

    @property
    def person(self) -> str:
        return self.speaker.person

    @property
    def _sees_all(self) -> bool:
        return self.overseeing and self.speaker.tier is Tier.OWNER

    async def can_read(self, place: str) -> bool:
        if platform_of(place) == web.PLATFORM:
            return place == self.place
        return self.services.connections.serves(place) and await self.services.people.can_read(
            place, self.person
        )

    async def sees(self, conversation: Conversation) -> bool:
        return self._sees_all or (
            await self.can_read(conversation.place)
            and not await self.services.db.attempt(browsing.above, [conversation.id], self.speaker.tier)
        )

    async def read(self, id: int, work: Callable[[Connection, Conversation], T]) -> T:
        """From a conversation that they see. The check shares the transaction, so it covers all of it."""

        def within_tier(conn: Connection) -> tuple[str, T] | None:
            found = conversations.by_id(conn, id)
            if not found or browsing.above(conn, [id], self.speaker.tier):
                return None
            return found.place, work(conn, found)

        match await self.services.db.attempt(within_tier):
            case place, result if self._sees_all or await self.can_read(place):
                return result
        raise Refusal(Why.MISSING, words.missing("conversation"))

    async def conversation(self, id: int) -> Conversation:
        return await self.read(id, lambda _conn, found: found)

    async def own(self, id: int) -> Conversation:
        if (conversation := await self.conversation(id)).place != self.place:
            raise Refusal(Why.FORBIDDEN, words.NOT_YOURS)
        return conversation

    async def described(self, id: int) -> views.Conversation:
        return await self.read(id, lambda conn, found: describe(conn, [found])[0])

    async def with_key(self, key: str) -> Conversation | None:
        """Their own. It is refused, rather than missing, if they have lost the tier to see it."""
        found = await self.services.db.attempt(conversations.find, Thread(self.place, key))
        if found and not await self.sees(found):
            raise Refusal(Why.CONFLICT, words.ABOVE_YOU)
        return found

    async def keyed(self, key: str) -> views.Page:
        found = await self.with_key(key)
        return await self.services.db.attempt(page_of, [found] if found else [], 1)

    async def page(self, most: int, before: str | None = None, place: str | None = None) -> views.Page:
        """The most recently active first. Only the places that come up are looked up, each once."""
        db, start, size = self.services.db, position(before), max(most + 1, _SCANNED_AT_ONCE)
        if self._sees_all:
            return await db.attempt(
                page_of, await db.attempt(browsing.latest, start, most + 1, place=place), most
            )
        readable: dict[str, bool] = {}
        found: list[Conversation] = []
        while len(found) <= most:
            hidden = [name for name, reads in readable.items() if not reads]
            batch = await db.attempt(
                browsing.latest, start, size, person=self.person, place=place, not_in=hidden
            )
            new = {conversation.place for conversation in batch} - readable.keys()
            readable |= zip(new, await asyncio.gather(*map(self.can_read, new)), strict=True)
            within = [conversation for conversation in batch if readable[conversation.place]]
            above = await db.attempt(browsing.above, [c.id for c in within], self.speaker.tier)
            found += [conversation for conversation in within if conversation.id not in above]
            if len(batch) < size:
                break
            start = batch[-1].active_at, batch[-1].id
        return await db.attempt(page_of, found, most)


def position(before: str | None) -> tuple[float, int] | None:
    at, _, id = (before or "").partition("_")
    return (float(at), int(id)) if before else None


def page_of(conn: Connection, found: Sequence[Conversation], most: int) -> views.Page:
    last = found[most - 1] if len(found) > most else None
    return views.Page(
        conversations=describe(conn, found[:most]), next=f"{last.active_at}_{last.id}" if last else None
    )


def describe(conn: Connection, found: Sequence[Conversation]) -> list[views.Conversation]:
    ids = [conversation.id for conversation in found]
    totals, queued = browsing.totals(conn, ids), browsing.queued(conn, ids)
    return [_described(c, totals.get(c.id, browsing.Totals()), queued=c.id in queued) for c in found]


def _described(conversation: Conversation, totals: browsing.Totals, *, queued: bool) -> views.Conversation:
    remote = platform_of(conversation.place) == web.PLATFORM
    return views.Conversation(
        id=conversation.id,
        key=conversation.thread if remote else None,
        place=conversation.place,
        thread=None if remote else conversation.thread,
        title=conversation.title,
        starter=conversation.starter,
        state="running" if totals.running else "queued" if queued else "held" if totals.held else "idle",
        started_at=views.moment(conversation.joined_at),
        active_at=views.moment(conversation.active_at),
        turns=totals.turns,
        dollars=totals.dollars,
        tokens=totals.tokens,
    )
