"""Several replicas on PostgreSQL: one at a time is killed, frozen or restarted, or the database is."""

import asyncio
import time
from collections import Counter
from enum import Enum

from benchmarks import threadhand
from benchmarks.chaos.forks import Fork
from benchmarks.chaos.storm import MOMENTS, START_SECONDS, Storm

LEASE_SECONDS = 2
"""A third of the default, to fit more takeovers in."""


class Blow(Enum):
    KILL = "Kills by SIGKILL"
    FREEZE = "Kills that were a SIGSTOP past the lease"
    RESTART = "Kills that were a graceful restart"
    CRASH = "Kills that were a crash of the database"


ANSWERED_TWICE = "Interaction has already been acknowledged"
"""While the gateway changes hands two replicas get a click, and Discord refuses the later acknowledgement."""
BLOWS = {Blow.KILL: 5, Blow.FREEZE: 3, Blow.RESTART: 1, Blow.CRASH: 1}
WHILE_WORKING = {
    moment: weight for moment, weight in MOMENTS.items() if moment not in ("start-up", "recovery")
}


class Fleet(Storm):
    def __init__(self, world, seed, replicas, server, url):
        super().__init__(world, seed, lambda life: None)
        self._size, self._server = replicas, server
        self._bots, self._blow, self._victim = [], None, None
        self._blows, self._starts, self._meanwhile = [], 0, 0
        self._dealt = Counter()
        world.platforms[0].sockets.spread = True
        file = world.folder / "threadhand.toml"
        shared = f"\n[replicas]\nlease_seconds = {LEASE_SECONDS}\n[limits]\nrunning_turns = 2\n"
        file.write_text(f'database_url = "{url}"\n{file.read_text()}{shared}')

    async def run(self, messages, kills):
        await super().run(messages, kills)
        violations = self._world.platforms[1].violations
        self._dealt["Clicks that two replicas acknowledged"] = sum(ANSWERED_TWICE in v for v in violations)
        violations[:] = [violation for violation in violations if ANSWERED_TWICE not in violation]

    async def _first_start(self):
        """They start together, on an empty database."""
        self._start()
        await self._all_up(self._size)
        await asyncio.sleep(1)

    def _start(self):
        env = threadhand.tokens(self._world.model, *self._world.platforms)
        self._bots += [Fork(self._world.folder, env) for _ in range(self._size - len(self._bots))]

    async def _all_up(self, starts):
        log = self._world.folder / "output.log"
        async with asyncio.timeout(START_SECONDS):
            while not log.exists() or log.read_text().count("Running as replica") < starts:
                self._check_alive()
                await asyncio.sleep(0.05)
        self._starts = starts
        await self._online()

    async def _live(self, messages):
        random = self._random
        self._blows = self._blows or random.sample(list(BLOWS), sum(BLOWS.values()), counts=BLOWS.values())
        self._blow, self._victim = self._blows.pop(), random.choice(self._bots)
        self._world.in_hand.clear()
        for _ in range(messages // 3):
            await self._ask_soon(0.2)
        for _ in range(messages // 3):
            await self._ask()
        await self._kill_at(*random.choices(list(WHILE_WORKING), WHILE_WORKING.values()))
        self._meanwhile = messages - 2 * (messages // 3)

    async def _ask_soon(self, seconds):
        await asyncio.sleep(self._random.uniform(0, seconds))
        await self._ask()

    def _strike(self):
        self._dealt[self._blow.value] += 1
        match self._blow:
            case Blow.KILL:
                self._victim.kill()
            case Blow.FREEZE:
                self._victim.freeze()
            case Blow.RESTART:
                self._victim.terminate()
            case Blow.CRASH:
                self._server.stop(crash=True)

    async def _bury(self):
        """People go on asking until the damage is mended."""
        began, log = time.monotonic(), self._world.folder / "output.log"
        takeovers = log.read_text().count("Taking over")
        for _ in range(self._meanwhile):
            await self._ask_soon(2 * LEASE_SECONDS / self._meanwhile)
        if self._blow == Blow.CRASH:
            await asyncio.sleep(began + 1.5 * LEASE_SECONDS - time.monotonic())
            self._server.start()
        elif self._blow == Blow.FREEZE:
            while log.read_text().count("Taking over") == takeovers and time.monotonic() - began < 15:
                await asyncio.sleep(0.05)
            await asyncio.sleep(self._random.uniform(0, 1.5))
            self._victim.thaw()
            await asyncio.sleep(0.5)
        else:
            await self._victim.gone()
            self._bots.remove(self._victim)
            self._start()
            await self._all_up(self._starts + 1)

    def tallies(self):
        log = (self._world.folder / "output.log").read_text()
        return {
            **self._dealt,
            "Takeovers": log.count("Taking over"),
            "Leases that a woken replica gave up": log.count("gives up lease"),
        }

    def _everyone(self):
        return self._bots
