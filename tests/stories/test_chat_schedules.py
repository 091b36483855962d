"""Schedules that people make, change and allow in chat."""

import asyncio
import re

import pytest

from bot.cli import schedules as cli
from bot.cli.erase import erase
from bot.domain import voice
from bot.domain.errors import SetupError
from tests.fakes.model import Call, Status
from tests.fakes.platform import Forbid
from tests.stories.talk import Panel
from tests.stories.world import HOUR, one_platform

DAILY = "0 13 * * 1-5"
ALLOW = "Allow for this schedule"


@pytest.fixture(autouse=True)
def routed_by_first_tag(world):
    """A conversation that makes a schedule holds the tag of its runs too."""
    world.model.respond = lambda seen: world.talks[re.search(r"case\d{4}", seen.text)[0]].answer(seen)


async def propose(talk, person, run=None, **arguments):
    """The model's requests in its runs go to `run`."""
    task = {} if {"tool", "id"} & arguments.keys() else {"prompt": f"List incidents {(run or talk).tag}"}
    await talk.ask(person, "Schedule it", Call("schedule", **task, **arguments))
    return await talk.card()


async def confirm(talk, person, card):
    """Returns the schedule's id."""
    talk.plan(done := f"Scheduled {len(talk.requests)}.")
    await card.press(person, "Approve")
    await talk.shows(done)
    return re.search(r"`(\w{8})`", talk.results[-1])[1]


async def make(talk, person, run=None, **arguments):
    arguments = {"when": DAILY, "timezone": "Europe/Berlin"} | arguments
    return await confirm(talk, person, await propose(talk, person, run, **arguments))


async def command(talk, person, text=""):
    """By slash command, whose answer only they see."""
    told = talk.fake.whispers[person.id]
    before = len(told)
    await talk.fake.command(person.id, talk.place, f"schedules {text}".strip())
    await talk.fake.until(lambda: len(told) > before)
    return told[-1]


async def run_now(team, talk, person, id):
    """Until the run has ended, or waits on a card."""
    before = await command(talk, person, f"history {id}")
    assert "Starting" in await command(talk, person, f"run {id}")
    while (now := await command(talk, person, f"history {id}")) == before or "in progress" in now:
        await team.world.bot.idle()
    await team.world.bot.idle()


def with_button(team, label):
    posts = [post for post in team.fake.messages if label in post.buttons and not post.deleted]
    return Panel(team.fake, posts[-1]) if posts else None


async def test_s1_a_card_shows_the_persons_zone_and_the_next_runs(team, world):
    talk, run = team.thread(), team.thread()
    if team.fake.name == "discord":
        await talk.exchange(team.ann, "Daily", Call("schedule", when=DAILY, prompt="Go"), "Which zone?")
        assert "time zone is not known" in talk.results[-1]
        await make(talk, team.ann, timezone="Pacific/Auckland")
        await talk.no_buttons()
    card = await propose(talk, team.ann, run, when=DAILY, tools=["tracker__search", "tracker.create"])
    text = card.post.text
    assert "At 13:00 on Monday through Friday" in text and "Pacific/Auckland time" in text
    assert len(re.findall(r"(?:Mon|Tue|Wed|Thu|Fri) \d{4}-\d\d-\d\d 13:00", text)) == 3
    assert "tracker.search, tracker.create" in text and "Posts to: #" in text and "cannot read" not in text

    await card.press(team.olga, "Trial run")
    await team.told(team.olga, voice.NOT_YOUR_BUTTON)
    run.plan(run.search("open"), run.create("Ticket"), "Two are open.")
    await card.press(team.ann, "Trial run")
    await talk.shows("Two are open.")
    assert run.ran == ["search open"]

    await world.restart()
    id = await confirm(talk, team.ann, card)
    await talk.ask(team.bob, "!schedules")
    assert "Pacific/Auckland" in (await talk.shows(id)).text


async def test_a_reminder_comes_once_after_downtime_and_a_reply_in_its_thread_knows_it(new_team, world):
    team, world.clock.behind = new_team, 2 * HOUR + 60
    await world.start()
    talk, run = team.thread(), team.thread()
    card = await propose(talk, team.ann, run, when="in 2h", post_to="thread")
    world.clock.advance(30)
    id = await confirm(talk, team.ann, card)
    await world.stop()
    world.clock.advance(world.clock.behind)
    run.plan("Call the bank.")
    await world.start()
    await talk.shows("Call the bank.")
    assert team.ann.id in (await talk.shows("what you asked me to post")).pings
    assert "Schedule it" not in run.requests[0].text
    offered = set(run.requests[0].tools)
    assert "finish_silently" in offered and not {"schedule", "schedules"} & offered

    await world.restart()
    assert "finished" in await command(talk, team.ann, f"show {id}")
    await talk.exchange(team.bob, "Which bank?", "The usual one.")
    assert "Call the bank." in talk.requests[-1].text and len(run.requests) == 1


@one_platform
async def test_s2_its_person_hears_of_the_first_failure_and_three_pause_it(team):
    talk, run, dm = team.thread(), team.thread(), team.dm(team.ann)
    id = await make(talk, team.ann, run)
    run.otherwise = Status(401)
    await run_now(team, talk, team.ann, id)
    await dm.shows("failed")
    await run_now(team, talk, team.ann, id)
    assert len(dm.texts) == 1
    await run_now(team, talk, team.ann, id)
    await dm.shows("I paused your schedule")
    assert (await command(talk, team.bob, f"history {id}")).count("failed") == 3
    assert "next on" in await command(talk, team.ann, f"resume {id}")


async def test_s2_a_report_that_the_platform_refuses_is_a_failure(team):
    talk, run, dm = team.thread(), team.thread(), team.dm(team.ann)
    id = await make(talk, team.ann, run)
    run.otherwise = "Two are open."
    await team.settled()
    for _ in range(3):
        team.fake.fail("post", Forbid())
        await run_now(team, talk, team.ann, id)
    await dm.shows("I paused your schedule")
    assert len(dm.texts) == 2 and "The platform refused" in dm.texts[0]
    assert (await command(talk, team.ann, f"history {id}")).count("failed") == 3


@one_platform
async def test_a_run_sees_the_last_report_with_its_trust_and_may_stay_silent(new_team, world):
    await world.start(tools={"tracker.slow_write": {"hold": "if_untrusted"}})
    team, talk, run = new_team, new_team.thread(), new_team.thread()
    await talk.exchange(team.ann, "Look", talk.search("untrusted"), "Looked.")
    id = await make(talk, team.ann, run)
    write = run.gate("slow_write")
    write.open()
    run.plan(write.call, "Two are open.", Call("finish_silently"), write.call)
    for _ in range(2):
        await run_now(team, talk, team.ann, id)
    assert [post.text for post in team.fake.posts(talk.place)] == ["Two are open."]
    assert "nothing to report" in await command(talk, team.ann, f"history {id}")

    await run_now(team, talk, team.ann, id)
    assert "Two are open." in run.requests[-1].text and "untrusted" in with_button(team, "Approve").post.text
    assert "has not ended" in await command(talk, team.ann, f"run {id}")


async def test_a_standing_grant_covers_one_fixed_call_until_it_is_revoked(team):
    talk = team.thread()
    id = await make(talk, team.ann, tool="tracker__create", arguments={"title": f"Review {talk.tag}"})
    asked = len(talk.requests)
    await run_now(team, talk, team.ann, id)
    offer = with_button(team, ALLOW)
    await offer.press(team.ann, ALLOW)
    await team.told(team.ann, "owner")
    await offer.press(team.olga, ALLOW)
    await team.settled()
    await run_now(team, talk, team.ann, id)
    assert talk.ran == 2 * ["create Review"] and len(talk.requests) == asked and not with_button(team, ALLOW)
    assert "Allowed by Olga" in await command(talk, team.bob, f"show {id}")

    assert "Revoked 1" in await command(talk, team.olga, f"revoke {id}")
    await run_now(team, talk, team.ann, id)
    assert len(talk.ran) == 2 and with_button(team, "Approve")


@one_platform
async def test_a_fixed_call_that_is_denied_is_a_failed_run(team):
    talk = team.thread()
    id = await make(talk, team.ann, tool="tracker__create", arguments={"title": f"Review {talk.tag}"})
    await run_now(team, talk, team.ann, id)
    await with_button(team, "Deny").press(team.olga, "Deny")
    await team.settled()
    assert "failed" in await command(talk, team.ann, f"history {id}") and not talk.ran


@one_platform
@pytest.mark.parametrize("change", ["arguments", "giver", "edit", "destructive"])
async def test_a_standing_grant_does_not_stretch(team, world, change):
    talk, run = team.thread(), team.thread()
    id = await make(talk, team.ada, run)
    run.plan(run.drop("users") if change == "destructive" else run.create("Review"), "Filed.")
    await run_now(team, talk, team.ada, id)
    if change == "destructive":
        assert with_button(team, "Approve") and not with_button(team, ALLOW)
        return
    await with_button(team, ALLOW).press(team.olga, ALLOW)
    await team.settled()
    if change == "giver":
        world.demote(team.olga)
        await world.restart()
    elif change == "edit":
        await confirm(talk, team.ada, await propose(talk, team.ada, id=id, when="@daily"))
    run.plan(run.create("Another" if change == "arguments" else "Review"))
    await run_now(team, talk, team.ada, id)
    assert run.ran == ["create Review"] and with_button(team, "Approve")


@one_platform
async def test_a_run_has_the_lower_tier_an_editor_takes_over_and_leaving_pauses_it(team, world):
    talk = team.thread()
    id = await make(talk, team.ann)
    await world.restart(people={"admin": [team.ann.key, team.ada.key]})
    talk.plan(talk.drop("users"), "I may not.")
    await run_now(team, talk, team.ann, id)
    assert "you are a member" in talk.results[-1]

    assert "Only they or an admin" in await command(talk, team.bob, f"pause {id}")
    await talk.exchange(team.bob, "Change it", Call("schedule", id=id, when="@daily"), "I cannot.")
    card = await propose(talk, team.ada, id=id, when="@daily")
    assert "it will run as you" in card.post.text and "List incidents" in card.post.text
    await confirm(talk, team.ada, card)
    assert "Only they or an admin" in await command(talk, team.bob, f"run {id}")

    await team.fake.update_person(team.ada.id, deleted=True)
    await team.heard()
    await command(talk, team.olga, f"run {id}")
    await team.fake.post_with("blocked or has left", talk.place)
    assert "paused" in await command(talk, team.bob)


async def test_a_private_schedule_is_hidden_and_a_wider_destination_is_shown(team):
    private, public, dm = team.thread(members=[team.ann, team.bob]), team.thread(), team.dm(team.ann)
    hidden = await make(private, team.ann)
    assert hidden in await command(public, team.bob) and hidden not in await command(public, team.olga)
    assert "no schedule" in await command(public, team.olga, f"delete {hidden}")
    await public.ask(team.ann, "!schedules")
    await public.shows("no schedule to show here")

    def to(talk):
        return Call("schedule", when="every 1d", prompt="Go", post_to=f"<#{talk.place}>")

    await public.exchange(team.olga, "Post there", to(private), "I cannot.")
    assert "both you and I can post" in public.results[-1]
    card = await propose(dm, team.ann, when="every 1d", post_to=f"<#{public.place}>")
    assert "People who cannot read this place" in card.post.text

    open_to_guests = team.thread(members=[team.ann, team.gil], guests=True)
    if team.fake.name == "slack":
        await public.exchange(team.ann, "Post it", public.search("plans"), to(open_to_guests), "Not there.")
        assert "not everyone" in public.results[-1]


async def test_a_report_goes_to_a_named_channel_a_linked_thread_or_a_dm(team):
    talk, other, dm = team.thread(), team.thread(), team.dm(team.ann)
    await other.exchange(team.bob, "Hello", "Hello, Bob.")
    if team.fake.name == "slack":
        name = other.place.lower()
        link = f"<https://acme.slack.com/archives/{other.place}/p{other.thread.replace('.', '')}>"
    else:
        await talk.exchange(
            team.ann, "Go", Call("schedule", when="in 1h", prompt="Go", post_to="#General"), "Which?"
        )
        assert "Several places" in talk.results[-1]
        name = other.place
        link = f"https://discord.com/channels/{team.fake.member_server}/{other.thread}"
    for written, place, thread in (
        (f"#{name}", other.place, ""),
        (link, other.place, other.thread),
        ("dm", dm.place, ""),
    ):
        run = team.thread()
        run.plan(report := f"Report {run.tag[4:]}.")
        await run_now(team, talk, team.ann, await make(talk, team.ann, run, post_to=written))
        await team.fake.post_with(report, place, thread)
    await dm.exchange(team.ann, "Tell me more", "Gladly.")
    assert report in dm.requests[-1].text


@one_platform
async def test_limits_and_deleting_in_ones_own_words(new_team, world):
    await world.start(scheduling={"per_person": 1})
    team, talk = new_team, new_team.thread()
    for when, fix in ("* * * * *", "5 minutes apart"), ("2026-01-01T09:00", "is past"):
        await talk.exchange(team.ann, "Do it", Call("schedule", when=when, prompt="Go"), f"Not {when[0]}!")
        assert fix in talk.results[-1]
    id = await make(talk, team.ann)
    await talk.exchange(team.ann, "Another", Call("schedule", when="@daily", prompt="Go"), "Too many.")
    assert "can have 1 schedule" in talk.results[-1]

    await talk.ask(
        team.ann, "Drop it", Call("schedules", action="list"), Call("schedules", action="delete", id=id)
    )
    card = await talk.card()
    assert id in talk.results[-1]
    await confirm(talk, team.ann, card)
    assert id not in await command(talk, team.ann)


@one_platform
async def test_the_command_line_works_beside_the_bot(team, world, capsys):
    async def printed(function, *arguments):
        await asyncio.to_thread(function, world.file, *arguments)
        return capsys.readouterr().out

    talk, run = team.thread(), team.thread()
    id = await make(talk, team.ann)
    edit = (id, team.bob.key, "every 2h", None, f"Count_them {run.tag}", None, None, True)
    assert "Every 2 hours" in await printed(cli.edit, *edit)
    assert "Count_them" in await printed(cli.show, id) and team.bob.key in await printed(cli.listing)
    run.plan(run.create("Ticket"), "Counted.")
    await printed(cli.change, id, "run")
    await team.fake.post_with("Counted.", talk.place)
    assert run.ran == [] and "Bob" in run.requests[0].text and "reported" in await printed(cli.history, id)
    with pytest.raises(SetupError, match="no schedule 'nope'"):
        await printed(cli.change, "nope", "pause")
    await printed(erase, team.bob.key, True, 5)
    assert "no schedules" in await printed(cli.listing)
