"""One Threadhand process that serves Slack, Discord and HTTP, with a model that follows plans."""

import asyncio
import itertools
import sys
import time
from collections import deque
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field

import aiohttp

from benchmarks import inputs, probe, threadhand
from benchmarks.process import Process, free_address
from benchmarks.stage import PEOPLE, PLATFORMS, TOPIC, UNLIMITED, Stage
from benchmarks.tracker_log import TrackerLog
from bot.agent import compaction
from bot.store import console, tokens
from bot.store.database import beside_engine
from tests.fakes.model import FakeModel, Say

WINDOWS = {1: 12_800, 10: 128_000}
"""By scale, the context window in a channel that is kept for compaction."""
_tags = (f"topic{number:06}" for number in itertools.count())


@dataclass
class Plan:
    """The model's steps for the requests that carry this tag."""

    tag: str
    steps: deque
    seen: list = field(default_factory=list)


class Director:
    def __init__(self, model):
        self._plans = {}
        self.model = model
        self.traffic = []
        """Each request, with the step that answered it."""
        model.respond = self._respond

    def plan(self, *steps):
        tag = next(_tags)
        self._plans[tag] = Plan(tag, deque(steps))
        return self._plans[tag]

    def forget(self):
        """Between scenes."""
        assert not self.model.violations, self.model.violations
        for kept in (self._plans, self.traffic, self.model.requests):
            kept.clear()

    def _respond(self, seen):
        if seen.system == compaction.SYSTEM:
            step = Say(f"In short: {inputs.plain(1500)}", chunks=60)
        else:
            tags = next(tags for item in reversed(seen.messages) if (tags := TOPIC.findall(item.text)))
            plan = self._plans[tags[-1]]
            plan.seen.append(seen)
            step = plan.steps.popleft()
        self.traffic.append((seen, step))
        return step


class Office:
    def __init__(self, folder, model, platforms, tracker, stack):
        self.stack = stack
        self.folder, self.model, self.tracker = folder, model, tracker
        bot = threadhand.Threadhand()
        self.stages = {name: Stage(bot, folder, fake, model, PEOPLE) for name, fake in platforms.items()}
        self.director = Director(model)
        self.address = free_address()
        self.narrow = {(fake, scale): fake.add_channel() for fake in platforms.values() for scale in WINDOWS}
        self.config = folder / "threadhand.toml"
        self.env = threadhand.tokens(model, *platforms.values())
        self._prepared = {}

    async def once(self, key, prepare):
        if key not in self._prepared:
            self._prepared[key] = asyncio.ensure_future(prepare())
        return await self._prepared[key]

    def _settings(self):
        owners = {stage.platform: stage.owner for stage in self.stages.values()}
        text = threadhand.config(self.model, owners, self.tracker)
        text += f'[http]\nlisten = "{self.address}"\nrequests_per_minute = 100000\n'
        for scale, window in WINDOWS.items():
            text += self.model.config.replace("[model]", f"[models.x{scale}]")
            text += f'context_window = {window}\n[personas.x{scale}]\nmodel = "x{scale}"\n'
        for (fake, scale), place in self.narrow.items():
            text += f'[places."{fake.key(place)}"]\npersona = "x{scale}"\n'
        return text

    def launch(self, probed, settings):
        self.config.write_text(self._settings() + settings)
        program = ["-P", probe.__file__] if probed else ["-m", "bot"]
        self.process = Process([sys.executable, *program, "run"], self.folder, self.env)

    async def store(self, transaction, *arguments):
        """As the command line does, beside the running bot."""

        def run():
            with beside_engine(self.folder / "data") as session:
                return session.run(transaction, *arguments)

        return await asyncio.to_thread(run)

    async def sign_in(self):
        """Make `web` a client with the owner's token."""
        slack = self.stages["Slack"]
        self.owner = slack.platform.key(slack.owner)
        _, secret = await self.store(tokens.create, self.owner, "", time.time())
        headers = {"Authorization": f"Bearer {secret}"}
        links = aiohttp.TCPConnector(keepalive_timeout=2)  # The server closes an idle one after 5 s.
        options = {"connector": links, "headers": headers, "cookie_jar": aiohttp.CookieJar(unsafe=True)}
        web = aiohttp.ClientSession(f"http://{self.address}", raise_for_status=True, **options)
        self.web = await self.stack.enter_async_context(web)

    async def visit(self):
        """Sign `web` in to the console too."""
        link = await self.store(console.new_link, self.owner, time.time())
        await self.web.post(link, headers={"Origin": f"http://{self.address}"})


@asynccontextmanager
async def opened(folder, probed=False, settings=""):
    folder.mkdir()
    async with AsyncExitStack() as stack:
        model = await stack.enter_async_context(FakeModel())
        model.price = (
            "price = { input = 0.01, output = 0.05 }\n"  # Or a long run would use up the day's budget.
        )
        fakes = {name: await stack.enter_async_context(make(UNLIMITED)) for name, make in PLATFORMS.items()}
        office = Office(folder, model, fakes, stack.enter_context(TrackerLog(folder / "tracker.log")), stack)
        office.launch(probed, settings)
        stack.push_async_callback(office.process.stop)
        await office.process.until(lambda: all(fake.online for fake in fakes.values()))
        await office.sign_in()
        yield office
        assert not any(fake.violations for fake in (model, *fakes.values()))
