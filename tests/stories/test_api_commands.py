"""`threadhand token`, `conversations` and `tools`, beside the bot and without it."""

import asyncio
import json
import re

import pytest

from bot.cli import conversations, erase, tokens, tools
from bot.domain.errors import SetupError
from tests.stories.runners import Process
from tests.stories.web import Api
from tests.stories.world import one_platform

pytestmark = one_platform


@pytest.fixture
def run(world, capsys):
    """A command's function, on a thread with its own connection. Returns what it printed."""

    async def run(command, *arguments):
        await asyncio.to_thread(command, world.file, *arguments)
        return capsys.readouterr().out

    return run


async def test_a_token_works_until_it_is_revoked_or_its_person_is_erased(world, new_team, run):
    ann, talk = new_team.ann, new_team.thread()
    async with Api(world) as api:
        secrets = [(await run(tokens.create, ann.key, "ci", span)).strip() for span in ("1d", None, "0.001s")]
        await world.start()

        async def statuses():
            asked = (api.request(None, "GET", "/me", {"Authorization": f"Bearer {s}"}) for s in secrets)
            return [response.status_code for response in await asyncio.gather(*asked)]

        assert await statuses() == [200, 200, 401]
        listed = await run(tokens.listing)
        await run(tokens.revoke, listed.splitlines()[1].split()[0])
        assert await statuses() == [401, 200, 401]

        id = (await api.say(ann, talk, "Hello", "An answer for her."))["conversation"]
        await api.events(ann, id)
        await run(erase.erase, ann.key, True, 5)
        assert await statuses() == [401, 401, 401]
        assert "answer for her" not in await run(conversations.export, [])
        assert ann.key not in await run(conversations.export, [])


async def test_conversations_are_listed_shown_and_exported(team, run):
    first, second = team.thread(), team.thread()
    await first.exchange(team.ann, "Look \x1b[2J\ndone in 0 s: forged", first.search("bugs"), "Two bugs.")
    await second.exchange(team.bob, "Hello", "Hi.")
    page = await run(conversations.listing, 1, None, None, False)
    older = json.loads(await run(conversations.listing, 1, page.split()[-1], None, True))
    assert (team.bob.key in page, team.ann.key in page, older["next"]) == (True, False, None)

    id = older["conversations"][0]["id"]
    shown = await run(conversations.show, id)
    assert re.search(
        r"(?s)said by Ann: Look \\u001b.*\n    done .*\ncall: tracker.search.*reply: Two bugs.", shown
    )
    exported = [json.loads(line) for line in (await run(conversations.export, [])).splitlines()]
    assert [whole["events"][-2]["text"] for whole in exported] == ["Two bugs.", "Hi."]
    with pytest.raises(SetupError, match="no conversation 99"):
        await run(conversations.show, 99)


async def test_beside_the_bot_a_tool_is_called_at_the_persons_present_tier(team, run):
    def call(person, tool, arguments):
        return run(tools.call, person.key, False, tool, json.dumps(arguments), None, False, 10)

    listed, found = (
        await run(tools.listing, team.ann.key, False),
        await call(team.ann, "tracker.search", {"query": "bugs"}),
    )
    assert ("tracker.search" in listed, "tracker.drop" in listed, "bugs" in found) == (True, False, True)
    with pytest.raises(SetupError, match="blocked"):
        await call(team.bea, "tracker.search", {"query": "bugs"})


async def test_with_no_bot_running_a_held_call_leaves_a_card_for_its_next_start(
    world, new_team, database_url
):
    if database_url:
        pytest.skip("On PostgreSQL a replica must be running.")
    team, talk = new_team, new_team.thread()
    world.configure(people={"member": [team.ann.key]})
    arguments = json.dumps({"title": f"Fix {talk.tag}"})
    code, output = await Process(world).command(
        "tools", "call", "tracker.create", "--as", team.ann.key, "--args", arguments
    )
    assert (code, "Held on card" in output, talk.ran) == (3, True, []), output

    await world.start()
    card = await team.dm(team.olga).card()
    await card.press(team.olga, "Approve")
    await card.settles("Olga")
    await world.bot.idle()
    assert talk.ran == ["create Fix"]
