"""One bot with a platform and a model of its own, and the standard turn played on them."""

import itertools
import re
import time
from collections import defaultdict
from contextlib import asynccontextmanager
from dataclasses import dataclass

from tests.fakes.discord import FakeDiscord
from tests.fakes.model import Call, FakeModel, Say
from tests.fakes.slack import FakeSlack

UNLIMITED = 1e6
"""A rate-limit clock so fast that no limit is ever met."""
PLATFORMS = {
    "Slack": lambda speed: FakeSlack(speed, ping_seconds=10),
    "Discord": lambda speed: FakeDiscord(speed, validate=False, heartbeat=41.25),
}
PEOPLE = 50
CHUNKS = 60
UNSERVED = "assistant.threads.setStatus: unknown_method"
"""Hermes Agent calls it, and goes on when the fake refuses."""
TOPIC = re.compile(r"topic\d{6}")


def answer_to(topic):
    return " ".join([topic, *["word"] * (CHUNKS - 1)])


@dataclass(frozen=True)
class Spot:
    person: str
    place: str
    thread: str = ""


@dataclass(frozen=True)
class Turn:
    topic: str
    spot: Spot
    """Where the answer must appear."""
    sent_at: float


class Stage:
    def __init__(self, bot, folder, platform, model, turns):
        """`turns` is how many conversations will be started."""
        self.bot, self.folder, self.platform, self.model = bot, folder, platform, model
        self.owner = platform.add_person("Owner")
        self.people = [platform.add_person(f"Member{number}") for number in range(PEOPLE)]
        # On Discord nanobot keeps one history per channel, so a new conversation takes a new channel.
        channels = [platform.add_channel() for _ in range(turns if platform.name == "discord" else PEOPLE)]
        self._spots = map(Spot, itertools.cycle(self.people), itertools.cycle(channels))
        self._topics = (f"topic{number:06}" for number in itertools.count())
        self._requests = defaultdict(list)
        self.process = None
        model.respond = self._respond

    async def start(self):
        self.process = self.bot.launch(self)
        await self.process.until(lambda: self.bot.ready(self.platform))

    async def stop(self):
        if self.process:
            await self.process.stop()
            await self.platform.until(lambda: not self.platform.online)
        self.process = None

    def new_spot(self):
        return next(self._spots)

    async def mention(self, text, spot, files=None):
        """Returns where the bot will answer."""
        message = await self.platform.say(
            spot.person, spot.place, text, spot.thread, mention=True, files=files
        )
        threaded = self.bot.opens_threads or self.platform.name == "slack"
        return Spot(spot.person, spot.place, spot.thread or (message.id if threaded else ""))

    async def ask(self, spot=None):
        topic, spot, sent_at = next(self._topics), spot or self.new_spot(), time.perf_counter()
        return Turn(topic, await self.mention(f"What do we have on {topic}?", spot), sent_at)

    async def answered(self, turns):
        waiting = list(reversed(turns))

        def done():
            while waiting and self._answers(waiting[-1]):
                waiting.pop()
            return not waiting

        await self.platform.until(done, timeout=60)

    async def play(self, spot=None):
        turn = await self.ask(spot)
        await self.answered([turn])
        return turn

    async def timed(self, spot=None):
        """One turn by itself. Returns the bot's CPU seconds, and the wait for its first model request."""
        before = self.process.cpu()
        turn = await self.play(spot)
        await self.process.settle()
        return self.process.cpu() - before, self.check(turn) - turn.sent_at

    def check(self, turn):
        """Returns the time of the turn's first model request."""
        requests = self._requests.pop(turn.topic)
        violations = [v for v in self.platform.violations + self.model.violations if UNSERVED not in v]
        if len(requests) != 2 or self._answers(turn) != 1 or violations:
            found = f"{len(requests)} model requests, {self._answers(turn)} answers, {violations=}"
            raise AssertionError(f"{self.bot.name} got {turn} wrong: {found}")
        self.model.requests.clear()
        return requests[0]

    def _answers(self, turn):
        expected = answer_to(turn.topic)
        return sum(
            post.text.strip() == expected for post in self.platform.posts(turn.spot.place, turn.spot.thread)
        )

    def _respond(self, seen):
        """The answer can only come from a result that the real MCP server gave."""
        topic = TOPIC.findall(seen.last)[-1]
        self._requests[topic].append(seen.at)
        if seen.messages[-1].role == "user":
            return Call(self.bot.search, query=topic)
        assert f"found: {topic}" in seen.last, seen.last
        return Say(answer_to(topic), chunks=CHUNKS)


@asynccontextmanager
async def staged(bot, platform_name, folder, turns, trickle=False, speed=UNLIMITED):
    """The bot is not started yet."""
    folder.mkdir()
    async with PLATFORMS[platform_name](speed) as platform, FakeModel(trickle=trickle) as model:
        stage = Stage(bot, folder, platform, model, turns)
        try:
            yield stage
        finally:
            await stage.stop()
