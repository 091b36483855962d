"""`!memory` and its buttons. They reach only what could be recalled where they are used."""

import re
from dataclasses import dataclass

from sqlalchemy import Connection

from bot.conversations.feature import Act, Asker, Pressed
from bot.conversations.holding import cards
from bot.conversations.services import Services
from bot.domain.chat import Button, Post
from bot.domain.memory import TEAM, Memory, View
from bot.domain.people import Tier
from bot.domain.voice import memory as words
from bot.features.memory import recalling, views
from bot.store import audit, conversations, outbox
from bot.store.erasure import remembered
from bot.store.memory import entries, index

VERB = "memory"
PAGE = 7
"""What fits one post at its worst."""
_NUMBERED = re.compile(r"(?:(delete|forget|confirm|promote|page) )?#?([1-9][0-9]{0,14})")


def buttons(memory: Memory, *, promote: bool = False) -> tuple[Button, ...]:
    offered = (
        memory.doubted and Button(words.CONFIRM, f"{VERB}:confirm:{memory.id}", "primary"),
        promote and memory.scope != TEAM and Button(words.PROMOTE, f"{VERB}:promote:{memory.id}"),
        Button(words.DELETE, f"{VERB}:delete:{memory.id}", "danger"),
    )
    return tuple(button for button in offered if button)


async def pressed(services: Services, press: Pressed) -> Act:
    thread = press.click.thread
    conversation = await services.db.run(conversations.find, thread)
    return await typed(services, Asker(press.speaker, thread, conversation, " ".join(press.parts), True))


async def typed(services: Services, asker: Asker) -> Act:
    """It works with memory switched off too, so that what was saved can still be deleted."""
    place = asker.thread.place
    if not (view := await views.of_place(services, asker.speaker, place)):
        return lambda _: words.NOT_LOOKED_UP
    return lambda conn: _Desk(conn, services, asker, entries.with_schedules(conn, view, place)).answer()


@dataclass(frozen=True, slots=True)
class _Desk:
    conn: Connection
    services: Services
    asker: Asker
    view: View

    def answer(self) -> str | None:
        text = " ".join(self.asker.text.lower().split())
        if text in ("", "list"):
            return self._list(1)
        if text.startswith("find "):
            found = index.search(self.conn, self.view, recalling.words_of(text.removeprefix("find")), PAGE)
            return words.listed(found) if found else words.NO_MATCH
        if not (numbered := _NUMBERED.fullmatch(text)):
            return words.USAGE
        verb, number = numbered[1], int(numbered[2])
        if verb == "page":
            return self._list(number)
        if not (memory := entries.get(self.conn, self.view, number)):
            return words.NOT_HERE
        acts = {None: self._show, "confirm": self._confirm, "promote": self._promote}
        return acts.get(verb, self._delete)(memory)

    def _list(self, page: int) -> str:
        if not (found := entries.latest(self.conn, self.view, PAGE + 1, (page - 1) * PAGE)):
            return words.NONE if page == 1 else words.NO_MORE
        return words.listed(found[:PAGE], page + 1 if found[PAGE:] else None)

    def _show(self, memory: Memory) -> str | None:
        asker = self.asker
        if asker.private or not asker.conversation:
            return words.shown(memory)
        post = Post(words.shown(memory), buttons=buttons(memory, promote=asker.speaker.tier >= Tier.ADMIN))
        outbox.add(self.conn, asker.conversation.id, post, self.services.now())
        return None

    def _confirm(self, memory: Memory) -> str:
        if self.asker.speaker.tier < Tier.MEMBER:
            return words.MEMBERS_CONFIRM
        self._record("confirmed", memory)
        return words.confirmed(
            entries.confirm(self.conn, memory, self.asker.speaker.tier, self.services.now())
        )

    def _promote(self, memory: Memory) -> str:
        if (tier := self.asker.speaker.tier) < Tier.ADMIN:
            return words.ADMINS_PROMOTE
        if (
            entries.count(self.conn, entries.c.scope == TEAM)
            >= self.services.settings.memory.entries_per_scope
        ):
            return words.TEAM_FULL
        self._record("promoted", memory)
        confirmed = entries.confirm(self.conn, memory, tier, self.services.now())
        return words.promoted(entries.promote(self.conn, confirmed))

    def _delete(self, memory: Memory) -> str:
        if not memory.may_delete(self.asker.speaker):
            return words.NOT_YOURS
        self._record("deleted", memory)
        remembered.delete(self.conn, entries.c.id == memory.id)
        return words.deleted(memory.id)

    def _record(self, change: str, memory: Memory) -> None:
        speaker, conversation = self.asker.speaker, self.asker.conversation
        content = {"change": change, "memory": memory.id, **cards.audit_of(speaker)}
        id = conversation.id if conversation else None
        audit.record(
            self.conn,
            audit.Entry(self.services.now(), audit.Kind.MEMORY, speaker.person, id, content=content),
        )
