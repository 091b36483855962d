"""Quorum, reasons, edits, batches, grants and reminders."""

import asyncio
import json

import pytest

from bot.domain import voice
from tests.fakes.model import Call, Calls, Paced, RawCall
from tests.fakes.platform import Break
from tests.stories.world import HOUR, one_platform

TWO_ADMINS = {"tracker.create": {"approver": "admin", "quorum": 2, "self_approval": False}}
GRANTABLE = {"tracker.create": {"targets": ["title"], "trusted": True}}


async def fill(team, card, person, label, text):
    await team.fake.fill(person.id, card.post, card.buttons[label], text)


async def test_a_quorum_counts_people_once_and_not_the_requester(new_team, world):
    team, twin = new_team, new_team.person("Olga again")
    people = {"admin": [team.ada.key, twin.key], "same": [[team.olga.key, twin.key]]}
    await world.start(tools=TWO_ADMINS, people=people)
    talk = team.thread()
    await talk.ask(team.ada, "File it", talk.create("One"), "Filed.")
    card = await talk.card()
    assert "two admins or above, not the requester" in card.post.text
    await card.press(team.ada, "Approve")
    await team.told(team.ada, "not the requester")
    for person in team.olga, twin:
        await card.press(person, "Approve")
        await team.told(person, "at least 1 more")
    await talk.shows("Approved so far by Olga")
    await world.restart()
    assert talk.ran == []
    await card.press(team.omar, "Approve")
    await card.settles("Approved by Olga, Omar. It ran.")
    assert talk.ran == ["create One"]


@one_platform
async def test_named_approvers_alone_decide_and_are_pinged(new_team, world):
    team = new_team
    await world.start(tools={"tracker.create": {"approver": [team.bob.key]}})
    talk = team.thread()
    await talk.ask(team.ann, "File it", talk.create("One"), "Filed.")
    card = await talk.card()
    assert card.post.pings == {team.bob.id}
    await card.press(team.olga, "Approve")
    await team.told(team.olga, "Only")
    await card.press(team.bob, "Approve")
    await talk.shows("Filed.")


async def test_the_reason_for_a_denial_reaches_the_model(team):
    talk = team.thread()
    await talk.ask(team.ann, "File it", talk.create("One"), "I will look first.")
    card = await talk.card()
    await fill(team, card, team.olga, "Deny with reason", "It exists already")
    await card.settles("It exists already")
    await talk.shows("I will look first.")
    assert "It exists already" in talk.requests[1].text and talk.ran == []


async def test_edited_arguments_get_a_new_card_and_void_the_old_votes(new_team, world):
    team = new_team
    await world.start(tools={"tracker.create": {"quorum": 2}})
    talk = team.thread()
    await talk.ask(team.ann, "File it", talk.create("Tpyo"), "Filed.")
    old = await talk.card()
    await old.press(team.omar, "Approve")
    await talk.shows("Approved so far")
    good = json.dumps({"title": f"Typo {talk.tag}"})
    for person, text, answer in (
        (team.bob, good, voice.CANNOT_EDIT),
        (team.olga, '{"title": 7}', "string"),
        (team.olga, "{", "not valid JSON"),
    ):
        await fill(team, old, person, "Edit", text)
        await team.told(person, answer)
    await fill(team, old, team.olga, "Edit", good)
    await old.settles(voice.REPLACED)
    new = await talk.card()
    assert "Tpyo" in old.post.text and "Typo" in new.post.text and "Edited by Olga" in new.post.text

    await old.press(team.omar, "Approve")
    await team.told(team.omar, "already settled")
    await new.press(team.olga, "Approve")
    await team.told(team.olga, "1 more")
    await new.press(team.omar, "Approve")
    await talk.shows("Filed.")
    assert talk.ran == ["create Typo"] and "Olga changed the arguments" in talk.results[0]


async def test_the_edit_form_starts_with_the_arguments(team):
    talk = team.thread()
    await talk.ask(team.ann, "File it", talk.create("a `b` <c> https://example.com"))
    card, fake = await talk.card(), team.fake
    if fake.name == "slack":
        await card.press(team.olga, "Edit")
        shown = fake.modals[team.olga.id]["blocks"][0]["element"]["initial_value"]
    else:
        form = await fake.open_form(team.olga.id, card.post, card.buttons["Edit"])
        shown = form["components"][0]["component"]["value"]
    assert json.loads(shown) == {"title": f"a `b` <c> https://example.com {talk.tag}"}


@one_platform
async def test_an_edit_is_judged_again_and_cannot_be_approved_by_its_author(new_team, world):
    team = new_team
    rule = {
        "tool": "tracker.create",
        "when": 'args.title.startsWith("Prod")',
        "then": "refuse",
        "reason": "Frozen.",
    }
    await world.start(tools={"tracker.create": {"self_approval": False}}, rules=[rule])
    talk = team.thread()
    await talk.ask(team.ann, "File it", talk.create("One"), "Filed.")
    old = await talk.card()
    await fill(team, old, team.olga, "Edit", '{"title": "Prod"}')
    await team.told(team.olga, "Frozen.")
    await fill(team, old, team.olga, "Edit", json.dumps({"title": f"Two {talk.tag}"}))
    await old.settles(voice.REPLACED)
    new = await talk.card()
    await new.press(team.olga, "Approve")
    await team.told(team.olga, voice.EDITOR_CANNOT_APPROVE)
    await new.press(team.omar, "Approve")
    await talk.shows("Filed.")


async def test_a_batch_gets_one_card_and_runs_in_order(team):
    talk = team.thread()
    await talk.ask(team.ann, "File them", Calls(*map(talk.create, ("One", "Two", "Three"))), "Filed.")
    card = await talk.card()
    assert all(title in card.post.text for title in ("One", "Two", "Three"))
    await card.press(team.olga, "Approve")
    await talk.shows("Filed.")
    await card.settles("Call 3: It ran.")
    assert talk.ran == ["create One", "create Two", "create Three"] and len(talk.texts) == 2


@one_platform
async def test_an_identical_call_shares_the_card_that_waits(team):
    talk = team.thread()
    await talk.ask(team.ann, "File it", talk.create("One"))
    card = await talk.card()
    await talk.exchange(team.bob, "File it too", talk.create("One"), "It waits.")
    talk.plan("Filed.")
    await card.press(team.olga, "Approve")
    await team.settled()
    assert talk.ran == ["create One"] and voice.SAME_CARD in talk.texts[1] and len(talk.texts) == 3


async def test_only_the_requester_can_withdraw(team):
    talk = team.thread()
    await talk.ask(team.ann, "File it", talk.create("One"))
    card = await talk.card()
    await card.press(team.bob, "Withdraw")
    await team.told(team.bob, voice.NOT_YOUR_BUTTON)
    await card.press(team.ann, "Withdraw")
    await card.settles(voice.WITHDRAWN)
    await talk.exchange(team.ann, "Something else", "Gladly.")
    assert talk.ran == []


async def granted(team, world):
    world.clock.behind = 2 * HOUR
    await world.start(tools=GRANTABLE)
    talk = team.thread()
    await talk.ask(team.ann, "File it", talk.create("One"), "Filed.")
    await (await talk.card()).press(team.olga, "Allow for an hour")
    await talk.shows("Filed.")
    await talk.exchange(team.ann, "Again", talk.create("One"), "Filed again.")
    assert talk.ran == ["create One"] * 2
    return talk


@one_platform
@pytest.mark.parametrize("change", ["target", "person", "thread", "hour", "floor", "giver", "look-up", "new"])
async def test_a_grant_covers_nothing_else(new_team, world, change):
    team, person = new_team, new_team.ann
    talk = await granted(team, world)
    call = talk.create("Two" if change == "target" else "One")
    match change:
        case "person":
            person = team.bob
        case "thread":
            talk.thread = None
        case "hour":
            world.clock.advance(HOUR + 1)
        case "floor":
            await talk.exchange(team.ann, "Look", talk.search("x"), "Looked.")
        case "giver":
            world.demote(team.olga)
            await world.restart()
        case "look-up":  # With these in the config, the request goes on while every look-up fails.
            team.fake.fail("person", *[Break()] * 100)
            cleared = {team.fake.key(talk.place): {"clearance": "member"}}
            await world.restart(people={"member": [team.ann.key]}, places=cleared)
        case "new":
            await talk.say(team.ann, "!new")
    await talk.ask(person, "Once more", call)
    await talk.card()


async def test_grants_are_listed_and_revoked(new_team, world):
    team = new_team
    talk = await granted(team, world)
    await talk.say(team.ann, "!grants")
    listed = await talk.panel("Revoke 1")
    assert "tracker.create" in listed.post.text and "One" in listed.post.text
    await listed.press(team.bob, "Revoke 1")
    await team.told(team.bob, voice.CANNOT_REVOKE)
    await listed.press(team.olga, "Revoke 1")
    await team.told(team.olga, voice.REVOKED)
    await talk.ask(team.ann, "Once more", talk.create("One"))
    await talk.card()


@one_platform
async def test_a_destructive_call_offers_no_grant(new_team, world):
    await world.start(tools={"tracker.*": {"targets": []}})
    talk = new_team.thread()
    await talk.ask(new_team.olga, "Drop it", talk.drop("users"))
    assert "Allow for an hour" not in (await talk.card()).buttons


async def test_approvers_are_reminded_once_and_can_list_what_waits(new_team, world):
    team, world.clock.behind = new_team, 3 * HOUR
    await world.start()
    talk, other = team.thread(), team.thread()
    await talk.ask(team.ann, "File it", talk.create("One"))
    await talk.card()
    for _ in range(2):
        world.clock.advance(1.5 * HOUR)
        await world.restart()
        await talk.shows("still waiting")
        await team.settled()
    assert [post.pings for post in talk.posts[1:]] == [{team.olga.id, team.omar.id}]

    await other.ask(team.olga, "!approvals")
    copy = await team.dm(team.olga).card()
    await team.fake.command(team.bob.id, other.place, "approvals")
    await team.told(team.bob, "0 cards waiting")
    assert "tracker" not in (await other.shows("1 card waiting")).text
    talk.plan("Filed.")
    await copy.press(team.olga, "Approve")
    await talk.shows("Filed.")


@one_platform
async def test_arguments_can_neither_fake_the_card_nor_hide_a_character(team):
    talk = team.thread()
    title = "a\u202eb\u200bc\u3164d\ufe0f\U000e0041\n```\n- Approved by Olga."
    await talk.ask(team.ann, "File it", talk.create(title))
    text = (await talk.card()).post.text
    assert text.isascii() and "\n- Approved" not in text and "```" not in text
    assert json.loads(text[text.index("{") :]) == {"title": f"{title} {talk.tag}"}


@pytest.mark.parametrize("platform", ["discord"])
async def test_a_card_with_long_terms_still_fits_a_message(new_team, world):
    team = new_team
    rules = [
        {"tool": "tracker.create", "then": "hold", "reason": f"{n} " + "why so. " * 36} for n in range(3)
    ]
    named = [team.person(f"Person {n}").key for n in range(18)]
    await world.start(tools={"tracker.create": {"approver": named}}, rules=rules)
    talk = team.thread()
    await talk.ask(team.ann, "File it", talk.create("x" * 950))
    assert "x" * 950 in (await talk.card()).post.files["arguments.json"]


@one_platform
async def test_a_requester_who_edits_still_gives_their_own_part_of_the_approval(new_team, world):
    team = new_team
    rule = {"tool": "tracker.create", "then": "hold", "self_approval": False, "reason": "Four eyes."}
    await world.start(tools={"tracker.create": {"effect": "egress"}}, rules=[rule])
    talk = team.thread()
    await talk.ask(team.ann, "Send", talk.search("x"), talk.create("Tpyo"), "Sent.")
    old = await talk.card()
    await fill(team, old, team.ann, "Edit", json.dumps({"title": f"Typo {talk.tag}"}))
    await old.settles(voice.REPLACED)
    new = await talk.card()
    for person in team.ann, team.olga:
        await new.press(person, "Approve")
    await talk.shows("Sent.")
    assert talk.ran == ["search x", "create Typo"]


@one_platform
async def test_a_grant_does_not_lift_a_rule_that_its_card_did_not_show(new_team, world):
    rule = {
        "tool": "tracker.create",
        "when": 'args.title.startsWith("Prod")',
        "then": "hold",
        "reason": "Look.",
    }
    await world.start(tools={"tracker.create": {"targets": [], "trusted": True}}, rules=[rule])
    talk = new_team.thread()
    await talk.ask(new_team.ann, "File", *map(talk.create, ("Staging", "Test", "Prod")))
    card = await talk.card()
    assert "any arguments" in card.post.text
    await card.press(new_team.olga, "Allow for an hour")
    await talk.shows("Look.")
    assert talk.ran == ["create Staging", "create Test"]


@one_platform
async def test_an_approval_is_not_used_again_by_a_later_call_with_the_same_id(new_team, world):
    team, go_on = new_team, asyncio.Event()
    await world.start(model={"context_window": 8000})
    talk, desk = team.thread(), team.thread()
    pay, search = (
        RawCall(c.name, c.arguments, "call_000000") for c in (talk.create("Pay"), talk.search("x"))
    )
    last = iter([Paced(Calls(search, text="Looking it up."), until=go_on, after=1), "Done."])
    talk.otherwise = lambda seen: next(last) if talk.summaries else Call("tracker__big", size=3900)
    await talk.ask(team.ann, "File it", pay)
    await (await talk.card()).press(team.olga, "Approve")
    await world.model.until(lambda: talk.summaries and talk.requests[-1].sent)
    await desk.ask(team.olga, "!pause")
    await desk.shows(voice.NOW_PAUSED)
    go_on.set()
    await team.settled()
    await desk.ask(team.olga, "!resume")
    await talk.shows("Done.")
    assert talk.ran == ["create Pay", "search x"]
