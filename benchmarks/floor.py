"""The least that a piece of work can cost. Most floors are bare_bot.py doing the same."""

import json
import sys
from contextlib import asynccontextmanager
from pathlib import Path
from types import SimpleNamespace

from aiohttp import ClientSession

from benchmarks import terminal
from benchmarks.inputs import phrase
from benchmarks.office import Director
from benchmarks.process import Process, free_address
from benchmarks.stage import PEOPLE, staged
from benchmarks.threadhand import TRACKER
from tests.fakes.model import Call, Paced, RawCall, Stall


class Floor:
    name = "Floor"
    search = "search"
    opens_threads = True
    slow = False

    def launch(self, stage):
        platform, model, self.address = stage.platform, stage.model, free_address()
        if platform.name == "slack":
            own = {"headers": _authorized(f"Bearer {platform.bot_token}"), "app_token": platform.app_token}
        else:
            own = {"headers": _authorized(f"Bot {platform.token}"), "token": platform.token}
            own["gateway"] = platform.gateway_url
        url, key = f"{model.url}/v1/chat/completions", _authorized(f"Bearer {model.key}")
        settings = own | {"platform": platform.name, "api": platform.api_url, "listen": self.address}
        settings |= {"mcp": TRACKER, "model": {"name": model.name, "url": url, "headers": key}}
        program = Path(__file__).with_name("bare_bot.py")
        return Process([sys.executable, "-P", program, json.dumps(settings)], stage.folder, {})

    def ready(self, platform):
        return platform.online


def _authorized(value):
    return {"Authorization": value}


@asynccontextmanager
async def opened(platform, folder):
    """Stands in for an `Office`."""
    async with (
        staged(Floor(), platform, folder / f"floor-{platform}", PEOPLE) as stage,
        ClientSession() as web,
    ):
        await stage.start()
        for _ in range(PEOPLE):
            await stage.play()
        yield SimpleNamespace(stage=stage, process=stage.process, director=Director(stage.model), web=web)


def _turns(traffic):
    """For each text of the model's: the first request's length, the calls before it, and its step."""
    size, calls = None, 0
    for seen, step in traffic:
        size, step = size or len(seen.text) - len(seen.system), step.step if isinstance(step, Stall) else step
        if isinstance(step, RawCall):
            calls += 1
        else:
            yield size, calls, step
            size, calls = None, 0


async def same_traffic(bare, take):
    """As many model requests as Threadhand made, on as much text, with the same files, answers and pace."""
    async with bare.timed():
        for size, calls, step in _turns(take.traffic):
            plan = bare.plan(*(Call("search", query=phrase(4)) for _ in range(calls)), step)
            await bare.answered(
                await bare.ask(plan, size=size), step.step if isinstance(step, Paced) else step
            )
            assert not plan.steps
    bare.office.director.forget()


async def page(bare, _, rows):
    """That many messages from the store, as JSON."""
    url = f"http://{bare.stage.bot.address}/?rows={rows * bare.scale}"
    async with bare.timed():
        assert len(await (await bare.office.web.get(url)).json()) == rows * bare.scale


async def python(bare, take):
    bare.cpu, _, _ = terminal.run(take.office, sys.executable, "-c", "pass")
