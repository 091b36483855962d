"""Everything outside the bot, which outlives its kills and is the only evidence."""

import asyncio
import itertools
import time
from collections import Counter
from contextlib import AsyncExitStack, asynccontextmanager
from random import Random

from benchmarks import threadhand
from benchmarks.chaos import model
from benchmarks.chaos.forks import warm_tracker_command
from benchmarks.chaos.team import Team
from benchmarks.tracker_log import TrackerLog
from tests.fakes.discord import FakeDiscord
from tests.fakes.model import Cut, FakeModel, Paced, Say, Status
from tests.fakes.platform import Break, Limit, Lose
from tests.fakes.slack import FakeSlack

SPEED = 120
TOOLS = """
[tools."tracker.slow_write"]
effect = "write"
hold = "never"

[tools."tracker.create"]
effect = "write"
"""
FAULTS = {Lose: "Lost responses", Limit: "429s", Break: "Server errors"}
OPERATIONS = {"post": 6, "edit": 1, "delete": 1, "history": 1, "person": 1}


class World:
    def __init__(self, folder, platforms, fake_model, tracker, threads, seed):
        self.folder, self.platforms, self.model, self.tracker = folder, platforms, fake_model, tracker
        self.asks = {}
        self.faults = Counter()
        """How many of each were set up."""
        self.on_moment = lambda name: None
        """Called at each boundary where a kill would hurt."""
        self.in_hand = set()
        """The messages that this life of the bot has shown to the model."""
        self.active_at = time.time()
        self._random = Random(f"{seed} responses")
        self._serials = itertools.count(1)
        self._gates = folder / "gates"
        self._gates.mkdir()
        shares = (threads - threads // 2, threads // 2)
        self.teams = [
            Team(platform, share, Random(f"{seed} {platform.name}"), self.asks, tracker)
            for platform, share in zip(platforms, shares, strict=True)
        ]
        for team in self.teams:
            team.on_approval = lambda: self.on_moment("approval")  # A click is no sign that the bot moves.
        fake_model.respond, tracker.on_call = self._respond, self._ran

    def configure(self, tracker_command):
        owners = {team.platform: team.owner for team in self.teams}
        text = threadhand.config(self.model, owners, self.tracker, tracker_command) + TOOLS
        text = text.replace("[slack]\n", f"[slack]\nhistory_calls_per_minute = {40 * SPEED}\n")
        (self.folder / "threadhand.toml").write_text(text)

    def moment(self, name):
        self.active_at = time.time()
        self.on_moment(name)

    def break_something(self, random):
        (operation,) = random.choices(list(OPERATIONS), OPERATIONS.values())
        (fault,) = random.choices([Lose(), Limit(round(random.uniform(0.05, 0.3), 2)), Break()], [3, 2, 1])
        random.choice(self.platforms).fail(operation, fault)
        self.faults[FAULTS[type(fault)]] += 1

    def stop_breaking(self):
        """Take back the faults that no request has met."""
        for platform in self.platforms:
            self.faults.subtract(FAULTS[type(fault)] for queue in platform.faults.values() for fault in queue)
            platform.faults.clear()

    async def drop_socket(self, random):
        if (platform := random.choice(self.platforms)).online:
            self.faults["Dropped sockets"] += 1
            await platform.drop_socket()

    async def _respond(self, seen):
        self.model.requests.clear()
        for number, _ in model.unanswered(seen):
            ask = self.asks[number]
            ask.seen_at = ask.seen_at or time.time()
            ask.note(f"the model saw it, in a request that ended {seen.last[-100:]!r}")
            self.in_hand.add(ask)
        self.moment("model request")
        slow = self._random.random() < 0.04  # Long enough for a progress post.
        await asyncio.sleep(self._random.uniform(1.1, 1.4) if slow else self._random.uniform(0, 0.08))
        step = model.next_step(seen, next(self._serials), self._gates)
        self.moment("model answer")
        if self._random.random() < 0.02:
            self.faults["Model 429s and cut streams"] += 1
            return self._random.choice([Status(429, retry_after=0.1), Cut(step)])
        if isinstance(step, Say) and self._random.random() < 0.2:
            self.faults["Answers streamed slowly"] += 1
            return Paced(step, every=self._random.uniform(0.05, 0.2))
        return step

    def _ran(self, ran):
        job = model.JOB.search(ran.argument)
        self.asks[int(job[1])].note(f"the tracker ran {ran.tool}")
        if ran.tool == "slow_write":
            asyncio.get_running_loop().call_later(self._random.uniform(0, 0.05), (self._gates / job[0]).touch)
        self.moment("read" if ran.tool == "search" else "write")


@asynccontextmanager
async def opened(folder, threads, seed):
    def tell_of_posts(platform):
        async def responding(request, response):
            if request.method == "POST" and request.path.endswith(("chat.postMessage", "/messages")):
                world.moment("post")
            elif request.method == "PATCH" or request.path.endswith(("Stream", "chat.update")):
                world.moment("draft or edit")

        platform.app.on_response_prepare.append(responding)
        return platform

    async with AsyncExitStack() as stack:
        fakes = (FakeSlack(SPEED), FakeDiscord(SPEED, validate=False))
        platforms = [await stack.enter_async_context(tell_of_posts(fake)) for fake in fakes]
        fake_model = await stack.enter_async_context(FakeModel())
        tracker = stack.enter_context(TrackerLog(folder / "tracker.log"))
        world = World(folder, platforms, fake_model, tracker, threads, seed)
        world.configure(stack.enter_context(warm_tracker_command(folder)))
        yield world
