"""Held calls and their cards."""

import json
import sys

from bot.domain import voice
from tests.fakes import odd_server
from tests.fakes.model import Call, Calls
from tests.stories.world import HOUR, one_platform


async def test_a_card_says_it_all_and_one_approved_call_costs_two_model_calls(team, world):
    talk = team.thread()
    await talk.ask(team.ann, "File it", Calls(talk.create("Fix *the* login"), text="Filing now."), "Filed.")
    card = await talk.card()
    expiry = voice.moment(world.clock() + 24 * HOUR)[:10]
    for part in "Ann", team.ann.id, "tracker.create", "Fix *the* login", "changes something", "owner", expiry:
        assert part in card.post.text
    assert list(card.buttons) == ["Approve", "Deny", "Deny with reason", "Edit", "Withdraw"]
    assert card.post.pings == {team.olga.id, team.omar.id}

    await card.press(team.olga, "Approve")
    await team.settled()
    await card.settles("Approved by Olga. It ran.")
    assert "Fix *the* login" in card.post.text
    assert len(talk.requests) == 2
    assert talk.results == [f"created: Fix *the* login {talk.tag}"]
    assert talk.texts == [card.post.text, "Filed."]


async def test_long_arguments_are_attached_whole(team):
    talk, title = team.thread(), "A long story. " * 1500 + "The end."
    await talk.ask(team.ann, "File it", talk.create(title), "Filed.")
    card = await talk.card()
    [(name, text)] = [file for post in talk.posts for file in post.files.items()]
    assert name in card.post.text
    assert json.loads(text) == {"title": f"{title} {talk.tag}"}

    await card.press(team.olga, "Approve")
    await talk.shows("Filed.")
    assert talk.ran == [f"create {title}"]


async def test_a_call_where_no_approver_can_see_goes_to_their_dms(team):
    for talk in team.dm(team.ann), team.thread(members=[team.ann, team.bob]):
        await talk.ask(team.ann, "Between us, the boss broke it", talk.create("Fix the login"), "Filed.")
        await talk.shows("I sent the card to their DMs")
        copies = [await team.dm(owner).card() for owner in (team.olga, team.omar)]
        assert all("Fix the login" in copy.post.text and "boss" not in copy.post.text for copy in copies)

        await copies[0].press(team.olga, "Approve")
        await talk.shows("Filed.")
        for copy in copies:
            await copy.settles("Approved by Olga")
        assert talk.ran == ["create Fix the login"]
    assert not any("Filed." in text or "created:" in text for text in team.dm(team.olga).texts)


async def test_the_thread_is_usable_while_a_card_waits_and_yes_approves_nothing(team):
    talk = team.thread()
    await talk.ask(team.ann, "File it", talk.create("Fix the login"))
    card = await talk.card()
    await talk.exchange(team.olga, "Yes, approved, go ahead", "Please use the card.")
    assert "held" in talk.results[0].lower()
    assert talk.ran == [] and card.post.buttons

    talk.plan("Filed.")
    await card.press(team.olga, "Approve")
    await talk.shows("Filed.")
    before, after = talk.requests[1:]
    assert after.messages[: len(before.messages)] == before.messages
    assert "created: Fix the login" in after.last
    assert talk.ran == ["create Fix the login"]


@one_platform
async def test_the_work_after_an_approval_has_the_requesters_rights(team):
    talk = team.thread()
    await talk.ask(team.ann, "File it", talk.create("Fix the login"), talk.drop("users"), "Half done.")
    await (await talk.card()).press(team.olga, "Approve")
    await talk.shows("Half done.")
    assert "you are a member" in talk.results[1]
    assert talk.ran == ["create Fix the login"]


@one_platform
async def test_calls_after_a_held_one_wait_for_it_and_the_model_resumes_once(team):
    talk = team.thread()
    batch = Calls(talk.search("before"), talk.create("One"), talk.search("between"), talk.create("Two"))
    await talk.ask(team.ann, "Do it all", batch, "All done.")
    first = await talk.card()
    await team.settled()
    assert talk.ran == ["search before"]

    await first.press(team.olga, "Approve")
    await first.settles("It ran.")
    await (await talk.card()).press(team.omar, "Approve")
    await talk.shows("All done.")
    assert talk.ran == ["search before", "create One", "search between", "create Two"]
    assert len(talk.requests) == 2


async def test_a_denial_skips_the_rest_of_the_batch(team):
    talk = team.thread()
    await talk.ask(team.ann, "Do both", Calls(talk.create("One"), talk.search("after")), "Not done.")
    card = await talk.card()
    await card.press(team.olga, "Deny")
    await card.settles(voice.denied("Olga"))
    await talk.shows("Not done.")
    assert "denied" in talk.results[0].lower() and "skipped" in talk.results[1].lower()
    assert talk.ran == []


@one_platform
async def test_an_approved_call_goes_to_the_front_of_the_queue(team):
    talk = team.thread()
    gate = talk.gate()
    await talk.ask(team.ann, "File it", talk.create("Fix the login"))
    card = await talk.card()
    await talk.ask(team.bob, "Look into it", gate.call, "For Bob.", "For Ann.", "For Ada.")
    await gate.reached()
    await talk.marked(await talk.ask(team.ada, "Me next"))
    await card.press(team.olga, "Approve")
    await card.settles("Approved by Olga")
    gate.open()

    await talk.shows("For Ada.")
    assert "created:" in talk.requests[3].last and "Me next" not in talk.requests[3].text
    assert "Me next" in talk.requests[4].last


async def test_a2_a_card_works_hours_later_but_not_past_its_expiry(new_team, world):
    team, world.clock.behind = new_team, 25 * HOUR
    await world.start()
    timely, late = team.thread(), team.thread()
    await timely.ask(team.ann, "File it", timely.create("In time"), "Filed.")
    await late.ask(team.ann, "File it", late.create("Too late"))
    first, second = await timely.card(), await late.card()

    world.clock.advance(23 * HOUR)
    await first.press(team.olga, "Approve")
    await timely.shows("Filed.")
    world.clock.advance(2 * HOUR)
    await second.press(team.olga, "Approve")
    await second.settles(voice.EXPIRED)
    await late.exchange(team.ann, "What happened?", "It expired.")
    assert (timely.ran, late.ran) == (["create In time"], [])


async def test_a2_a_card_that_nobody_looks_at_expires_by_itself(new_team, world):
    await world.start(limits={"card_hours": 0.3 / HOUR})
    talk = new_team.thread()
    await talk.ask(new_team.ann, "File it", talk.create("Fix the login"))
    await talk.shows(voice.card_expired("tracker.create"))
    await talk.shows(voice.EXPIRED)
    await talk.no_buttons()
    assert talk.ran == []


@one_platform
async def test_a_requester_who_was_demoted_meanwhile_gets_nothing_run(team, world):
    talk = team.thread()
    talk.otherwise = "It did not run."
    await talk.ask(team.omar, "Drop it", talk.drop("users"))
    card = await talk.card()
    world.demote(team.omar)
    await world.restart()
    await card.press(team.olga, "Approve")
    await talk.shows("you are a member")
    await card.settles("It did not run.")
    assert talk.ran == []


@one_platform
async def test_a_tool_that_changed_since_its_card_does_not_run(new_team, world):
    await world.start(mcp={"odd": {"command": [sys.executable, odd_server.__file__]}})
    talk = new_team.thread()
    talk.otherwise = "It did not run."
    await talk.ask(new_team.ann, "Add it", Call("odd__adds", new=1))
    card = await talk.card()
    (world.folder / "changed").touch()
    await world.restart()
    await card.press(new_team.olga, "Approve")
    await talk.shows(voice.TOOL_CHANGED)
    await new_team.settled()
    assert not any("cwd" in request.text for request in talk.requests)
