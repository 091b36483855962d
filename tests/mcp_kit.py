"""Calls MCP tools with no engine around them."""

import asyncio
import io
import sys
from collections.abc import Mapping
from contextlib import asynccontextmanager
from types import SimpleNamespace

from bot.config.settings import Settings
from bot.domain.bounds import UNBOUNDED
from bot.tools.mcp.servers import open_servers
from bot.tools.tool import Use
from bot.tools.workspace import Workspace
from tests.fakes import odd_server

ODD = {"command": [sys.executable, "-S", odd_server.__file__]}
MODEL = {"api": "anthropic", "name": "some-model"}


class Person:
    """The part of a turn that an MCP call uses."""

    def __init__(self, folder, conversation=0, answers=()):
        self.workspace = Workspace(folder, conversation)
        speaker = SimpleNamespace(person="slack:U1")
        self.info = SimpleNamespace(conversation=conversation, speaker=speaker, bounds=UNBOUNDED)
        self.asked, self.thinking = [], asyncio.Event()
        self.answers, self.progress = asyncio.Queue(), asyncio.Queue()
        self.show_progress = self.progress.put_nowait
        for answer in answers:
            self.answers.put_nowait(answer)

    async def elicit(self, source, question, choices=()):
        self.asked.append((question, choices))
        self.thinking.set()
        return await self.answers.get()


class Tool:
    def __init__(self, listed, folder):
        self._listed, self._folder = listed, folder

    def __getattr__(self, name):
        return getattr(self._listed, name)

    async def output(self, arguments, person=None):
        return await self._listed.run(Use(arguments, person or Person(self._folder), "c", "c", 1000))

    async def run(self, arguments, person=None):
        return (await self.output(arguments, person)).text


class Tools(Mapping):
    """As they are now."""

    def __init__(self, source, health, folder):
        self.source, self.health, self._folder = source, health, folder

    def __getitem__(self, name):
        return Tool({tool.name: tool for tool in self.source()}[name], self._folder)

    def __iter__(self):
        return (tool.name for tool in self.source())

    def __len__(self):
        return len(self.source())


@asynccontextmanager
async def opened(folder, env=None, more=None, **servers):
    settings, health = Settings(model=MODEL, folder=folder, mcp=servers, **more or {}), {}
    async with open_servers(settings, env or {}, health) as source:
        yield Tools(source, health, folder)


def picture():
    from PIL import Image

    Image.new("RGB", (8, 8), "red").save(file := io.BytesIO(), "PNG")
    return file.getvalue()
