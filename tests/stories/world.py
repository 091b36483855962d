"""Everything round the bot: platforms, a model, a tracker, a config file and a clock."""

import re
import time
import tomllib
from contextlib import AsyncExitStack, asynccontextmanager

import pytest
import tomlkit

from tests import postgres
from tests.fakes.discord import FakeDiscord
from tests.fakes.model import FakeModel
from tests.fakes.slack import FakeSlack
from tests.stories.team import Team

PLATFORMS = {"slack": FakeSlack, "discord": FakeDiscord}
one_platform = pytest.mark.parametrize("platform", ["slack"])
"""For a story in which the platform plays no part."""
HOUR = 3600
TOOLS = {
    "tracker.search": {"effect": "read"},
    "tracker.big": {"effect": "read"},
    "tracker.fail": {"effect": "read"},
    "tracker.slow_read": {"effect": "read", "audience": "guest"},
    "tracker.slow_write": {"effect": "write", "hold": "never"},
    "tracker.create": {"effect": "write"},
    "tracker.drop": {"effect": "destructive", "tier": "admin"},
}


class Clock:
    """The platforms keep real time, so a story that skips ahead starts in the past."""

    def __init__(self):
        self.behind = 0

    def __call__(self):
        return time.time() - self.behind

    def advance(self, seconds):
        assert seconds <= self.behind
        self.behind -= seconds


def merge(into, changes):
    for key, value in changes.items():
        if isinstance(value, dict):
            merge(into.setdefault(key, {}), value)
        else:
            into[key] = value


class World:
    def __init__(self, folder, tracker, runner, model, platforms):
        self.folder, self.model, self.platforms = folder, model, platforms
        self.file, self.data = folder / "threadhand.toml", folder / "data"
        self.calls = folder / "calls.jsonl"
        self.calls.touch()
        self.clock, self.bot = Clock(), runner(self)
        self.talks, self.expects_traceback = {}, False
        self.teams = {fake.name: Team(self, fake) for fake in platforms}
        self.env = {key: value for fake in self.fakes for key, value in fake.env.items()}
        self.config = tomllib.loads("".join(fake.config for fake in self.fakes))
        teams = self.teams.values()
        self.configure(
            mcp={"tracker": {"command": tracker, "env": {"TRACKER_LOG": str(self.calls)}, "required": True}},
            tools=TOOLS,
            people={
                "owner": [person.key for team in teams for person in (team.olga, team.omar)],
                "admin": [team.ada.key for team in teams],
                "blocked": [team.bea.key for team in teams],
            },
        )
        if "slack" in self.teams:
            self.configure(slack={"history_calls_per_minute": 5000})
        model.respond = self._respond

    @property
    def fakes(self):
        return [self.model, *self.platforms]

    def configure(self, **changes):
        merge(self.config, changes)
        self.file.write_text(tomlkit.dumps(self.config))

    def demote(self, person):
        """From the next start, an owner is a member."""
        self.configure(people={"owner": [key for key in self.config["people"]["owner"] if key != person.key]})

    async def start(self, **changes):
        self.configure(**changes)
        await self.bot.start()

    async def stop(self):
        await self.bot.stop()
        await self.offline()

    async def restart(self, **changes):
        await self.stop()
        await self.start(**changes)

    async def offline(self):
        for fake in self.platforms:
            await fake.until(lambda fake=fake: not fake.online)

    def check(self):
        """What must hold after every story."""
        violations = [violation for fake in self.fakes for violation in fake.violations]
        for fake in self.fakes:
            fake.violations.clear()
        log = self.bot.take_log()
        assert not violations, "\n".join(violations)
        assert self.expects_traceback or "Traceback" not in log, log

    def _respond(self, seen):
        tags = set(re.findall(r"case\d{4}", seen.text))
        assert len(tags) == 1, f"a request belongs to one conversation, and this has {tags}: {seen.text}"
        return self.talks[tags.pop()].answer(seen)


@asynccontextmanager
async def opened(folder, tracker, runner, platforms=PLATFORMS, api="openai-chat", speed=200):
    """A world whose bot has not started yet."""
    async with AsyncExitStack() as stack:
        model = await stack.enter_async_context(FakeModel(api))
        fakes = [await stack.enter_async_context(PLATFORMS[name](speed=speed)) for name in platforms]
        world = World(folder, tracker, runner, model, fakes)
        if postgres.CHOSEN:
            world.configure(database_url=stack.enter_context(postgres.shared().database()))
        try:
            yield world
        finally:
            await world.bot.close()
        world.check()
