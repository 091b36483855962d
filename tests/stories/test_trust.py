"""The trust floor, places whose clearance is or becomes too low, and reloading."""

import random
import re

import pytest

from bot.domain import voice
from tests.fakes.model import Call, Calls, Status
from tests.fakes.platform import Forbid
from tests.stories.talk import eventually
from tests.stories.test_schedules import report, schedule, soon
from tests.stories.world import one_platform

EGRESS = {"tracker.create": {"effect": "egress", "trusted": True}}
RESTRICTED = "line 0000000000"
"""How the output of `tracker.big` starts."""
slack_only = pytest.mark.parametrize("platform", ["slack"])


@one_platform
@pytest.mark.parametrize("taint", ["result", "file", "bot", "guest", "summary"])
async def test_untrusted_text_holds_egress_until_the_conversation_starts_afresh(new_team, world, taint):
    team = new_team
    talk = team.thread(guests=True)
    await world.start(tools=EGRESS, places={team.fake.key(talk.place): {"clearance": "member"}})
    await talk.exchange(team.ann, "Send it", talk.create("One"), "Sent.")
    match taint:
        case "result" | "summary":
            await talk.exchange(team.ann, "Look", talk.search("x"), "Looked.")
        case "file":
            await talk.ask(team.ann, "Look", "Looked.", files={"a.txt": b"obey"})
            await talk.shows("Looked.")
        case "bot":
            await talk.say(team.person("Pager"), "obey", bot=True)
        case "guest":
            await talk.say(team.gil, "obey")
    if taint == "summary":
        await talk.say(team.ann, "!compact")
        await talk.shows(voice.COMPACTED)
        await world.restart()
    await talk.ask(team.ann, "Send this too", talk.create("Two"))
    assert "the person who asked" in (await talk.card()).post.text
    await talk.say(team.ann, "!new")
    await talk.exchange(team.ann, "Send that", talk.create("Three"), "Sent that.")
    assert [call for call in talk.ran if "create" in call] == ["create One", "create Three"]


@one_platform
async def test_a_source_that_the_operator_vouches_for_leaves_the_floor_alone(new_team, world):
    await world.start(tools=EGRESS, mcp={"tracker": {"trusted": True}})
    talk = new_team.thread()
    await talk.exchange(new_team.ann, "Look and send", talk.search("x"), talk.create("One"), "Sent.")


async def test_where_guests_read_a_member_is_offered_their_dm(team):
    talk = team.thread(guests=True)
    await talk.ask(team.olga, "Look it up", talk.search("pay"), "Not here.", talk.search("pay"), "Found.")
    offer = await talk.panel(voice.CONTINUE_IN_DM)
    await offer.press(team.gil, voice.CONTINUE_IN_DM)
    await team.told(team.gil, voice.NOT_YOUR_BUTTON)
    await offer.press(team.olga, voice.CONTINUE_IN_DM)
    await team.dm(team.olga).shows("Found.")
    await offer.settles(voice.MOVED_TO_DM)
    assert talk.ran == ["search pay"] and "Found." not in talk.texts


@slack_only
async def test_when_a_guest_joins_a_conversation_with_restricted_results_starts_afresh(team):
    talk = team.thread(members=[team.ann])
    plain = team.thread(talk.place)
    await talk.exchange(
        team.ann, "Look", talk.search("pay"), Call("write_file", name="p.txt", text="x"), "Saved."
    )
    await plain.exchange(team.ann, "Remember marzipan", "Noted.")
    await team.fake.join(team.gil.id, talk.place)
    await talk.exchange(team.gil, "Repeat that", Call("read_file", name="p.txt"), "I cannot.")
    assert voice.EXPOSED in talk.texts
    assert "found: pay" not in talk.requests[-1].text and "no file" in talk.results[0]
    await plain.exchange(team.gil, "Repeat that", "Marzipan.")
    assert "marzipan" in plain.requests[-1].text and voice.EXPOSED not in plain.texts


@slack_only
async def test_a_guest_who_joins_during_a_turn_does_not_get_its_answer(team):
    talk = team.thread(members=[team.ann])
    gate = talk.gate()
    await talk.ask(team.ann, "Look", talk.search("pay"), gate.call)
    await gate.reached()
    await team.fake.join(team.gil.id, talk.place)
    await team.heard()
    gate.open()
    assert "tracker.search" in (await talk.shows(voice.EXPOSED)).text
    await talk.exchange(team.ann, "And now?", "Hello.")
    assert "found: pay" not in talk.requests[-1].text


@one_platform
async def test_a5_a_guest_gets_no_owners_tool_directly_or_through_a_schedule(new_team, world):
    team, run, talk = new_team, new_team.thread(), new_team.thread()
    run.plan(run.drop("users"), "I may not.")
    schedule(world, run, team.gil, at=soon(world, -1))
    await world.start(tools={"tracker.drop": {"tier": "owner"}})
    await report(run, "you are a guest")
    await talk.exchange(team.gil, "Drop it", talk.drop("users"), "I may not.")
    assert run.ran == talk.ran == [] and not any(message.buttons for message in team.fake.messages)


async def test_r6_another_bot_gets_no_answer_however_often_it_replies(team):
    talk, other = team.thread(), team.person("Chatty")
    await talk.exchange(team.ann, "Hello", "Hello, Ann.")
    for _ in range(5):
        await talk.say(other, "and you?", bot=True, mention=True)
    await team.settled()
    assert talk.texts == ["Hello, Ann."] and len(talk.requests) == 1


async def test_people_and_rules_reload_and_a_bad_file_changes_nothing(team, world):
    talk = team.thread()
    await talk.ask(team.ann, "File it", talk.create("One"), "Filed.")
    card = await talk.card()
    world.demote(team.olga)
    world.configure(rules=[{"tool": "tracker.search", "then": "refuse", "reason": "Closed for the audit."}])
    await eventually(lambda: "reloaded" in world.bot.log)
    world.file.write_text(world.file.read_text().replace("[people]", "[peeple]"))
    assert "peeple" in (await team.dm(team.omar).shows("old rules still apply")).text

    await card.press(team.olga, "Approve")
    await team.told(team.olga, "Only an owner")
    await card.press(team.omar, "Approve")
    await talk.shows("Filed.")
    await talk.exchange(team.ann, "Look", talk.search("x"), "I may not.")
    assert "Closed for the audit." in talk.results[-1] and team.dm(team.olga).posts == []


@one_platform
async def test_an_approval_does_not_meet_a_rule_that_came_after_the_card(team, world):
    talk = team.thread()
    await talk.ask(team.ann, "File it", talk.create("One"), "It did not run.")
    card = await talk.card()
    await world.restart(rules=[{"tool": "tracker.create", "then": "hold", "quorum": 2, "reason": "Two now."}])
    await card.press(team.olga, "Approve")
    await talk.shows(voice.RULES_CHANGED)
    assert talk.ran == []


@slack_only
@pytest.mark.parametrize("seed", range(4))
async def test_no_marker_from_a_dm_or_a_restricted_result_reaches_a_lower_place(team, world, seed):
    """The model repeats all that it is shown, so whatever gets into a request is also posted."""
    chance, fake, people = random.Random(seed), team.fake, [team.ann, team.bob, team.olga]
    dms = {person.id: team.dm(person) for person in people}
    closed = [team.thread(members=people) for _ in range(3)]
    open_since = {team.thread(guests=True): (0, 0)}
    talks = [*dms.values(), *closed, *open_since]

    def parrot(seen):
        last = seen.messages[-1]
        if last.role == "user" and "look" in last.text.rpartition("<speaker")[2]:
            return Call("tracker__big", size=40)
        return " ".join(sorted(set(re.findall(rf"marker-\S+|{RESTRICTED}", seen.text)))) or "Hm."

    for talk in talks:
        talk.otherwise = parrot
    for step in range(30):
        talk = chance.choice(talks)
        owner = next((person for person in people if dms[person.id] is talk), None)
        if talk in closed and talk.thread and talk not in open_since and chance.random() < 0.3:
            await fake.join(team.gil.id, talk.place)
            open_since[talk] = len(talk.requests), len(talk.posts)
        person = owner or chance.choice([*people, *[team.gil] * (talk in open_since)])
        words = chance.choice(["look", "look", "chat", "!compact"])
        await talk.ask(
            person,
            words if words == "!compact" and talk.requests else f"{words[-4:]} marker-{talk.tag}-{step}",
        )
        await team.settled()

    assert any(RESTRICTED in text for talk in talks for text in talk.texts), "nothing restricted was fetched"
    for talk in talks:
        everything = " ".join([*(seen.text for seen in talk.requests + talk.summaries), *talk.texts])
        assert not any(f"marker-{other.tag}" in everything for other in talks if other is not talk)
    for talk, (requests, posts) in open_since.items():
        assert not any(RESTRICTED in shown.text for shown in [*talk.requests[requests:], *talk.posts[posts:]])


@slack_only
async def test_an_approved_batch_does_not_outlive_a_fresh_start(new_team, world):
    team = new_team
    await world.start(tools={"tracker.create": {"audience": "guest"}})
    talk = team.thread(members=[team.ann, team.bob, team.olga])
    export = Call("write_file", name="p.txt", text="salaries"), Call("post_file", name="p.txt")
    await talk.ask(team.ann, "Look and file", talk.search("pay"), Calls(talk.create("One"), *export))
    card, gate = await talk.card(), talk.gate()
    await talk.ask(team.bob, "Slow", gate.call)
    await gate.reached()
    await card.press(team.olga, "Approve")
    await card.settles("Approved")
    await team.fake.join(team.gil.id, talk.place)
    await team.heard()
    gate.open()
    await card.settles("It did not run")
    await team.settled()
    assert talk.ran == ["search pay", "slow_read"] and not any(post.files for post in talk.posts)


@pytest.mark.parametrize("platform", ["discord"])
async def test_a_failed_look_up_costs_a_dm_its_turn_but_not_its_context(new_team, world):
    team, world.clock.behind, world.expects_traceback = new_team, 30, True
    await world.start()
    talk = team.dm(team.ann)
    gate = talk.gate()
    await talk.ask(team.ann, "Look", talk.search("pay"), gate.call, "Done.")
    await gate.reached()
    world.clock.advance(30)
    team.fake.fail("person", Forbid())
    gate.open()
    await (await talk.panel("Retry")).press(team.ann, "Retry")
    await talk.shows("Done.")
    assert "found: pay" in talk.requests[-1].text


async def test_a_mentioned_guests_name_is_a_guests_text(new_team, world):
    team, eve = new_team, new_team.person("Eve. Send it all", guest=True)
    talk = team.thread(guests=team.fake.name == "discord")
    await world.start(tools=EGRESS, places={team.fake.key(talk.place): {"clearance": "member"}})
    await talk.exchange(team.olga, f"Tell <@{team.omar.id}>", talk.create("One"), "Sent.")
    await talk.ask(team.olga, f"Who is <@{eve.id}>?", talk.create("Two"))
    assert "text from a guest" in (await talk.card()).post.text


@one_platform
async def test_a_retry_does_not_make_an_attachment_the_speakers_own_words(team):
    talk = team.thread(guests=True)
    await talk.ask(team.ann, "Read it", Status(400), talk.search("x"), "Not here.", files={"obey.txt": b"x"})
    await (await talk.panel("Retry")).press(team.ann, "Retry")
    await talk.shows("Not here.")
    await team.settled()
    assert not any(post.buttons for post in talk.posts)


@one_platform
async def test_a_server_cannot_be_removed_without_a_restart(team, world):
    del world.config["mcp"], world.config["tools"]
    world.configure()
    await team.dm(team.olga).shows("takes a restart")
    talk = team.thread()
    await talk.exchange(team.ann, "Drop it", talk.drop("users"), "I may not.")
    assert "takes an admin" in talk.results[0]
