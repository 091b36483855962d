"""The people on one platform: members who ask, and an owner who decides cards."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass, field

from benchmarks.chaos.model import JOB
from bot.domain import voice

CHANNELS, MEMBERS, DMS = 5, 20, 3
KINDS = {"plain": 40, "read": 30, "write": 15, "held": 15}
CLICK_AGAIN_SECONDS = 1


@dataclass(eq=False)
class Room:
    """A thread, or a DM."""

    platform: object
    place: str
    people: list
    thread: str | None = None
    """None until its first message."""

    def posts(self):
        return [] if self.thread is None else self.platform.posts(self.place, self.thread)


@dataclass(eq=False)
class Ask:
    number: int
    kind: str
    room: Room
    message: object
    while_down: bool
    seen_at: float | None = None
    """When the model first saw it."""
    approved_at: float | None = None
    card: object = None
    """The first that was posted for it."""
    story: list = field(default_factory=list)

    def note(self, text):
        self.story.append((time.time(), text))


class Team:
    def __init__(self, platform, threads, random, asks, tracker):
        self.platform, self._random, self._asks, self._tracker = platform, random, asks, tracker
        self.owner = platform.add_person("Owner")
        members = [platform.add_person(f"Member{number}") for number in range(MEMBERS)]
        channels = [platform.add_channel() for _ in range(CHANNELS)]
        self.rooms = [
            Room(platform, random.choice(channels), random.sample(members, random.choice((1, 1, 2, 3))))
            for _ in range(threads)
        ]
        self.rooms += [Room(platform, platform.dm(member), [member], "") for member in members[:DMS]]
        self.on_approval = lambda: None
        self._handled = set()

    async def ask(self, room, random):
        number, (kind,) = len(self._asks), random.choices(list(KINDS), KINDS.values())
        person, down = random.choice(room.people), not self.platform.online
        ask = self._asks[number] = Ask(number, kind, room, None, down)
        text = f"Please see to ask-{number}-{kind}"
        ask.message = await self.platform.say(person, room.place, text, room.thread or "", room.thread != "")
        ask.note(f"{person} asked" + (", with the bot offline" if down else ""))
        if room.thread is None:
            room.thread = ask.message.id

    def open_cards(self):
        return [m for m in self.platform.messages if voice.APPROVE in m.buttons and not m.deleted]

    async def decide_cards(self):
        async with asyncio.TaskGroup() as group:
            while True:
                for card in self.open_cards():
                    if card not in self._handled:
                        self._handled.add(card)
                        group.create_task(self._decide(card))
                await asyncio.sleep(0.05)

    async def _decide(self, card):
        """The owner denies some calls and every repeat. Some members first try to approve their own."""
        ask, buttons = self._asks[int(JOB.search(card.text)[1])], dict(card.buttons)
        seen_in = ask.room.place if ask.room.thread else self.platform.dm(self.owner)
        if ask.room.platform is not self.platform or card.place != seen_in:
            return  # A card from a DM has several copies. The others must settle with the owner's.
        approve = ask.kind == "held" and ask.card is None and self._random.random() < 0.85
        ask.card = ask.card or card
        await asyncio.sleep(self._random.uniform(0, 0.5))
        if self._random.random() < 0.2 and self.platform.online:
            ask.note("its author clicked Approve, with no right to")
            await self._click(ask.message.author, card, buttons[voice.APPROVE])
            await asyncio.sleep(0.2)
        label = voice.APPROVE if approve else voice.DENY
        while card.buttons and not card.deleted:
            if not self.platform.online:
                await asyncio.sleep(0.05)
                continue
            ask.note(f"the owner clicked {label}")
            if approve:
                self._tracker.read()
                ask.approved_at = ask.approved_at or time.time()
                self.on_approval()
            await self._click(self.owner, card, buttons[label])
            await asyncio.sleep(CLICK_AGAIN_SECONDS)

    async def _click(self, person, card, value):
        with suppress(TimeoutError):
            await asyncio.wait_for(self.platform.click(person, card, value), 1)
