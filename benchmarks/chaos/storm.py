"""The lives of the bot: when messages come, when sockets drop, and when it dies."""

import asyncio
import itertools
import sys
import time
from collections import Counter
from contextlib import suppress
from random import Random

from benchmarks import threadhand
from benchmarks.chaos import audit
from benchmarks.chaos.forks import Fork

MOMENTS = {
    "start-up": 1,
    "recovery": 1,
    "any time": 3,
    "event": 1,
    "model request": 1,
    "model answer": 3,
    "read": 1,
    "write": 3,
    "post": 4,
    "draft or edit": 3,
    "approval": 2,
}
"""What a kill waits for, and how often. A post has been made by then, but not yet acknowledged."""
START_SECONDS = 60
QUIET_SECONDS = 3
PATIENCE_SECONDS = 30


class Storm:
    def __init__(self, world, seed, between_lives):
        self._world, self._between_lives = world, between_lives
        self._random = Random(seed)
        self._all_rooms = rooms = [room for team in world.teams for room in team.rooms]
        self._random.shuffle(rooms)
        self._rooms = itertools.cycle(rooms)
        self._room = next(self._rooms)
        self._bot = None
        self.kills = []
        """(time, moment, whether a turn was under way)."""

    async def run(self, messages, kills):
        owners = [asyncio.create_task(team.decide_cards()) for team in self._world.teams]
        try:
            await self._first_start()
            shares = Counter(number * kills // messages for number in range(messages))
            for life in range(kills):
                await self._live(shares[life])
                await self._bury()
                self._between_lives(life)
                if life % 10 == 9:
                    print(f"{life + 1} kills, {len(self._world.asks)} messages", file=sys.stderr)
            await self._calm()
        finally:
            for bot in self._everyone():
                bot.kill()
            for task in owners:
                task.cancel()
                with suppress(asyncio.CancelledError):
                    await task

    async def _first_start(self):
        """The first start ever answers no history, so nobody writes until it is over."""
        self._start()
        await self._online()
        await asyncio.sleep(1)
        self._bot.kill()
        await self._bury()

    async def _live(self, messages):
        random, world = self._random, self._world
        (moment,) = random.choices(list(MOMENTS), MOMENTS.values())
        early = moment in ("start-up", "recovery")
        offline = messages if early else sum(random.random() < 0.25 for _ in range(messages))
        for _ in range(offline):
            await self._ask()
        self._start()
        if moment != "start-up":
            await self._online()
        if early:
            await asyncio.sleep(random.uniform(0, 0.3))
            return self._kill(moment)
        last = (messages - offline + 1) // 2
        for _ in range(messages - offline - last):
            await asyncio.sleep(random.uniform(0, 0.4))
            if random.random() < 0.08:
                await world.drop_socket(random)
            await self._ask()
        await asyncio.sleep(random.uniform(0.1, 0.6))
        for _ in range(last):
            await self._ask()
        return await self._kill_at(moment)

    async def _kill_at(self, moment):
        """The fallback, for a moment that does not come, is the next model request of a new message."""
        random, loop, dead = self._random, asyncio.get_running_loop(), asyncio.Event()
        delay = random.choice([0, random.uniform(0, 0.004), random.uniform(0, 0.02)])

        def kill(name):
            self._kill(name)
            dead.set()

        def strike(name):
            self._world.on_moment = lambda _: None
            loop.call_later(delay, kill, name) if delay else kill(name)

        self._world.on_moment = lambda name: name == moment and strike(name)
        if moment in ("event", "any time"):
            await asyncio.sleep(random.uniform(0, 0.15) if moment == "any time" else 0)
            strike(moment)
        spare = Random(random.random())
        while not await _within(0.8, dead):
            self._check_alive()
            self._world.on_moment = lambda name: name == "model request" and strike(name)
            await self._send(spare.choice(self._all_rooms), spare)

    def _kill(self, moment):
        self._check_alive()
        self._strike()
        self.kills.append(
            (time.time(), moment, moment == "post" or any(map(audit.under_way, self._world.in_hand)))
        )

    def _strike(self):
        self._bot.kill()

    def _everyone(self):
        return [self._bot] if self._bot else []

    async def _ask(self):
        """A third of the messages follow the last in its thread, where they steer, merge or queue."""
        if self._random.random() > 1 / 3:
            self._room = next(self._rooms)
        if self._random.random() < 0.25:
            self._world.break_something(self._random)
        await self._send(self._room, self._random)

    async def _send(self, room, random):
        await next(team for team in self._world.teams if team.platform is room.platform).ask(room, random)

    def _start(self):
        self._world.in_hand.clear()
        self._bot = Fork(self._world.folder, threadhand.tokens(self._world.model, *self._world.platforms))

    async def _online(self):
        async with asyncio.timeout(START_SECONDS):
            while not all(platform.online for platform in self._world.platforms):
                self._check_alive()
                await asyncio.sleep(0.005)

    async def _bury(self):
        await self._bot.gone()
        for platform in self._world.platforms:
            await platform.until(lambda platform=platform: not platform.online)

    async def _calm(self):
        """One last life with no faults, until all is well or nothing moves any more."""
        world = self._world
        world.stop_breaking()
        self._start()
        await self._online()
        world.active_at = started = time.time()
        while time.time() - started < 10 * PATIENCE_SECONDS:
            await asyncio.sleep(0.5)
            self._check_alive()
            enough = PATIENCE_SECONDS if audit.unsettled(world) else QUIET_SECONDS
            if time.time() - world.active_at > enough:
                return

    def _check_alive(self):
        if any(bot.crashed for bot in self._everyone()):
            log = (self._world.folder / "output.log").read_text()
            raise RuntimeError(f"The bot ended by itself:\n{log[-3000:]}")


async def _within(seconds, event):
    with suppress(TimeoutError):
        await asyncio.wait_for(event.wait(), seconds)
    return event.is_set()
