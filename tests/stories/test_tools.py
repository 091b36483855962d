"""Which calls run, and what the model and the thread are told of those that do not."""

import sys

import pytest

from bot.domain import voice
from tests.fakes import odd_server
from tests.fakes.model import Call, Calls, RawCall
from tests.fakes.platform import Forbid
from tests.stories.world import one_platform


async def test_a_tools_tier_decides_who_may_ask(new_team, world):
    await world.start(tools={"tracker.search": {"tier": "admin"}})
    team, talk = new_team, new_team.thread()
    await talk.exchange(team.ann, "Look it up", talk.search("for Ann"), "Refused.")
    assert "takes an admin or above, and you are a member" in talk.results[0]

    await talk.exchange(team.ada, "Look it up", talk.search("for Ada"), "Found.")
    assert talk.ran == ["search for Ada"]


async def test_even_an_owner_gets_no_members_output_where_guests_read(team):
    talk, dm = team.thread(guests=True), team.dm(team.olga)
    await talk.exchange(team.olga, "Look it up", talk.search("salaries"), "Not here.")
    assert "a guest may be able to read this place" in talk.results[0]
    assert talk.ran == []

    await dm.exchange(team.olga, "Look it up", dm.search("salaries"), "Found.")
    assert dm.ran == ["search salaries"]


async def test_the_operator_can_clear_a_place_and_a_dm_has_its_persons_tier(new_team, world):
    team = new_team
    cleared, ordinary, dm = team.thread(members=[team.ada]), team.thread(), team.dm(team.ada)
    places = {team.fake.key(cleared.place): {"clearance": "admin"}}
    await world.start(tools={"tracker.search": {"audience": "admin"}}, places=places)
    for talk in cleared, ordinary, dm:
        await talk.exchange(team.ada, "Look it up", talk.search("salaries"), "Done.")
    assert (cleared.ran, ordinary.ran, dm.ran) == (["search salaries"], [], ["search salaries"])


async def test_a_failed_look_up_gives_the_lowest_tier(team):
    newcomer = team.person("Stranger")
    dm = team.dm(newcomer)
    team.fake.fail("person", *[Forbid()] * 10)
    await dm.say(newcomer, "Look it up")
    await dm.shows(voice.NOT_LOOKED_UP)
    assert dm.requests == []


@one_platform
async def test_hold_and_approver_are_the_operators_to_set(new_team, world):
    search = {"hold": "always", "approver": "requester"}
    await world.start(tools={"tracker.search": search, "tracker.create": {"hold": "never"}})
    team, talk = new_team, new_team.thread()
    await talk.ask(team.ann, "Do both", talk.create("Login"), talk.search("login"), "Both done.")
    card = await talk.card()
    await card.press(team.olga, "Approve")
    await team.told(team.olga, "Only the person who asked")
    assert talk.ran == ["create Login"]

    await card.press(team.ann, "Approve")
    await talk.shows("Both done.")
    assert talk.ran == ["create Login", "search login"]


@one_platform
async def test_a_tool_that_nobody_described_is_named_at_start_and_held(team, world):
    assert "tracker.die" in world.bot.log and "tracker.search" not in world.bot.log
    talk = team.thread()
    await talk.ask(team.olga, "Try it", Call("tracker__die"))
    assert voice.HELD_UNDESCRIBED in (await talk.card()).post.text
    assert world.calls.read_text() == ""


@one_platform
@pytest.mark.parametrize(
    ("call", "hint"),
    [
        (Call("tracker__create", title=7), "string"),
        (Call("tracker__create"), "title"),
        (RawCall("tracker__create", '{"title": "unfinished'), "JSON"),
        (RawCall("tracker__create", "[1]"), "object"),
        (Call("tracker__invent"), "invent"),
        (RawCall("use_tool", r'{"name": "x\ud800"}'), "x?"),
        (Call("read_result", id="nothing", offset=0), "No result"),
    ],
    ids=[
        "wrong type",
        "missing",
        "broken JSON",
        "not an object",
        "unknown tool",
        "not Unicode",
        "unknown result",
    ],
)
async def test_a_bad_call_is_a_result_that_the_model_can_mend(team, world, call, hint):
    talk = team.thread()
    await talk.exchange(team.ann, "File it", call, talk.search("login"), "Mended.")
    assert talk.results[0] and hint in talk.results[0]
    assert len(world.calls.read_text().splitlines()) == 1
    assert not any("Approve" in post.buttons for post in talk.posts)


async def test_a_tool_that_fails_gives_a_short_notice_and_the_turn_goes_on(team):
    talk = team.thread()
    await talk.exchange(team.ann, "Try it", Call("tracker__fail"), "It is locked.")
    assert "the tracker is locked" in talk.results[0]
    assert talk.texts == ["It is locked.\n\n" + voice.tool_failed("tracker.fail")]


@one_platform
async def test_a_server_that_dies_in_a_write_leaves_it_unknown_and_comes_back(new_team, world):
    await world.start(tools={"tracker.die": {"effect": "write", "hold": "never"}})
    talk = new_team.thread()
    await talk.exchange(new_team.ann, "Try it", Call("tracker__die"), talk.search("login"), "Checked.")
    assert "unknown" in talk.results[0] and "found: login" in talk.results[1]
    assert talk.texts == [voice.outcome_unknown("tracker.die"), "Checked."]
    assert world.calls.read_text().count('"die"') == 1


@one_platform
async def test_writes_of_one_batch_run_in_order(team):
    talk = team.thread()
    first, second = talk.gate("slow_write"), talk.gate("slow_write")
    second.open()
    await talk.ask(team.ann, "Do both", Calls(first.call, second.call), "Both done.")
    await first.reached()
    await team.heard()
    assert talk.ran == ["slow_write"]

    first.open()
    await talk.shows("Both done.")
    assert talk.results == ["opened", "opened"]


async def test_known_secrets_are_masked_in_results_cards_and_answers(new_team, world):
    secret = world.env["ODD_TOKEN"] = "hunter2-hunter2"
    odd = {"command": [sys.executable, odd_server.__file__], "env": {"ODD_TOKEN": "${ODD_TOKEN}"}}
    await world.start(mcp={"odd": odd}, tools={"odd.reads": {"effect": "read"}})
    talk = new_team.thread()
    await talk.ask(new_team.ann, "Show the environment", Call("odd__reads"), f"The key is {world.model.key}.")
    await talk.shows("The key is")
    assert '"ODD_TOKEN": "[secret]"' in talk.results[0]
    assert talk.texts == ["The key is [secret]."]

    await talk.exchange(new_team.ann, "File it", talk.create(secret), "I cannot.")
    assert "secrets" in talk.results[-1] and talk.texts[1:] == ["I cannot."]
