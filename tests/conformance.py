"""The client for the official MCP conformance suite: the whole bot, with a fake Slack and a scripted model.

A member asks in a DM, signs in whenever a card asks, and accepts the default of each question.
The model calls each of the server's tools once. docs/sign-in.md has the command.
"""

import asyncio
import json
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.domain.voice import mcp as form_words
from bot.domain.voice import sign_in as words
from tests.fakes.model import Call
from tests.stories.runners import InProcess
from tests.stories.signing_in import browse, code_on, enter, link_for
from tests.stories.talk import Panel
from tests.stories.web import listen
from tests.stories.world import opened

DONE = "All tools were called."
ARGUMENTS = {"add_numbers": {"a": 2, "b": 3}}


def server_settings(url, scenario, context):
    """What an operator would write for that server."""
    settings = {"url": url, "sign_in": scenario.startswith("auth/")}
    if scenario == "auth/basic-cimd":
        settings["client_id"] = "https://conformance-test.local/client-metadata.json"
    return settings | {key: context[key] for key in ("client_id", "client_secret") if key in context}


def calling_each_tool():
    called = set()

    def step(seen):
        names = [name.removeprefix("suite__") for name in seen.tools if name.startswith("suite__")]
        if not (left := [name for name in names if name not in called]):
            return DONE
        called.add(left[0])
        return Call(f"suite__{left[0]}", **ARGUMENTS.get(left[0], {}))

    return step


async def attend(person, card):
    if words.SIGN_IN in card.buttons:
        page = await browse(await link_for(person, card))
        await (enter(person, card, code_on(page)) if code_on(page) else card.press(person, words.CANCEL))
    elif default := next((label for label in card.buttons if "default" in label.lower()), None):
        await card.press(person, default)
    else:
        await card.fake.fill(person.id, card.post, card.buttons["Answer"], form_words.PASS)
    await card.fake.until(lambda: not card.post.buttons)


async def main(url, folder):
    scenario = os.environ["MCP_CONFORMANCE_SCENARIO"]
    context = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
    async with opened(folder, [], InProcess, ["slack"]) as world:
        team = world.teams["slack"]
        world.config["mcp"] = {"suite": server_settings(url, scenario, context)}
        world.config["tools"] = {"suite.*": {"effect": "read"}}
        listen(world)
        await world.start()
        talk = team.dm(team.ann)
        talk.otherwise = calling_each_tool()
        await talk.ask(team.ann, "Call each tool")

        def due():
            cards = (post for post in talk.posts if post.buttons and "Stop" not in post.buttons)
            return next(cards, None) or any(DONE in text for text in talk.texts)

        try:
            while (post := await team.fake.until(due)) is not True:
                await attend(team.ann, Panel(team.fake, post))
        finally:
            print(*talk.texts, *talk.results, world.bot.log, sep="\n")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        asyncio.run(main(sys.argv[-1], Path(scratch)))
