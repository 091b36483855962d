"""One conversation: what people say in it, what the model answers, and what the bot shows.

Every message and tool argument carries the conversation's tag. That lets many share one model and one
tracker, and shows at once if text strays from one to another.
"""

import asyncio
import itertools
import json
import time
from collections import deque

from bot.domain import voice
from tests.fakes.model import Call, Say

_numbers = itertools.count(1000)


async def eventually(condition, seconds=20):
    """For what no fake can announce, such as a file or a process."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"Waited {seconds} s in vain"
        await asyncio.sleep(0.01)
    return found


class Talk:
    def __init__(self, team, place, thread=None):
        self.fake, self.world = team.fake, team.world
        self.place, self.thread = place, thread
        self.tag = f"case{next(_numbers)}"
        self.world.talks[self.tag] = self
        self.requests = []
        """What the model was asked here, apart from summaries."""
        self.summaries = []
        self.summariser = lambda seen: Say(f"The gist of {self.tag}.")
        self.otherwise = None
        """The step once the plan is used up. Without one, a further request fails the story."""
        self._plan = deque()

    def plan(self, *steps):
        """The model's next answers. A step is a fake model's step, a text, or a function of the request."""
        self._plan.extend(steps)

    def answer(self, seen):
        if not seen.tools:
            self.summaries.append(seen)
            return self.summariser(seen)
        self.requests.append(seen)
        self.world.model.changed()
        step = self._plan.popleft() if self._plan else self.otherwise
        assert step is not None, f"an unexpected model request: {seen.messages[-3:]}"
        step = step(seen) if callable(step) else step
        return Say(step) if isinstance(step, str) else step

    async def say(self, person, text, *steps, **options):
        """Write without a mention. `steps` are planned for the model."""
        self.plan(*steps)
        if text != "stop" and (" " in text or not text.startswith("!")):
            text = f"{text} {self.tag}"
        if self.world.clock.behind:
            options.setdefault("at", self.world.clock())
        message = await self.fake.say(person.id, self.place, text, self.thread or "", **options)
        if self.thread is None:
            self.thread = message.id
        return message

    async def ask(self, person, text, *steps, **options):
        return await self.say(person, text, *steps, mention=self.thread != "", **options)

    async def exchange(self, person, text, *steps):
        """Ask, and wait for the last step's text."""
        message = await self.ask(person, text, *steps)
        await self.shows(steps[-1])
        return message

    @property
    def posts(self):
        return self.fake.posts(self.place, self.thread)

    @property
    def texts(self):
        """What the bot has said here, without drafts."""
        return [post.text for post in self.posts if voice.STOP not in post.buttons]

    async def shows(self, text):
        return await self.fake.post_with(text, self.place, self.thread)

    async def marked(self, message):
        await self.fake.until(lambda: message.reactions)

    async def panel(self, label):
        """Wait for a post with that button."""
        post = await self.fake.until(lambda: next((p for p in self.posts if label in p.buttons), None))
        return Panel(self.fake, post)

    async def card(self):
        return await self.panel("Approve")

    async def no_buttons(self):
        await self.fake.until(lambda: not any(post.buttons for post in self.posts))

    async def asked(self, times):
        """Wait for the model's nth request."""
        await self.world.model.until(lambda: len(self.requests) >= times)
        return self.requests[times - 1]

    @property
    def results(self):
        """The tool results in the model's latest request."""
        return [message.text for message in self.requests[-1].messages if message.role == "tool"]

    def search(self, query):
        return Call("tracker__search", query=f"{query} {self.tag}")

    def create(self, title):
        return Call("tracker__create", title=f"{title} {self.tag}")

    def drop(self, table):
        return Call("tracker__drop", table=f"{table} {self.tag}")

    def gate(self, tool="slow_read"):
        return Gate(self, tool)

    @property
    def ran(self):
        """What the tracker has started for this conversation, such as "create Fix the login"."""
        lines = self.world.calls.read_text().split("\n")[:-1]
        calls = [json.loads(line) for line in lines if self.tag in line]
        words = [(c["tool"], *(v for k, v in c["arguments"].items() if k != "gate")) for c in calls]
        return [" ".join(call).removesuffix(f" {self.tag}") for call in words]


class Panel:
    """A post with buttons, as it stays on the screen of someone whose app has not refreshed."""

    def __init__(self, fake, post):
        self.fake, self.post, self.buttons = fake, post, dict(post.buttons)

    async def press(self, person, label):
        assert await self.fake.click(person.id, self.post, self.buttons[label]), "not acknowledged"

    async def settles(self, text):
        await self.fake.until(lambda: text in self.post.text and not self.post.buttons)


class Gate:
    """A tool call that lasts until it is opened."""

    def __init__(self, talk, tool):
        self._path = talk.world.folder / f"{talk.tag}-{next(_numbers)}"
        self._calls = talk.world.calls
        self.call = Call(f"tracker__{tool}", gate=str(self._path))

    async def reached(self, times=1):
        await eventually(lambda: self._calls.read_text().count(self._path.name) >= times)

    def open(self):
        self._path.touch()
