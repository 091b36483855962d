"""Schedules from the config, and the threads under their reports."""

from datetime import UTC, datetime

import pytest

from bot.config.load import load
from bot.domain.errors import SetupError
from tests.stories.world import HOUR, one_platform


def schedule(world, talk, person, **timing):
    prompt, place = f"Summarise the tickets {talk.tag}", talk.fake.key(talk.place)
    world.configure(
        schedules={talk.tag: {"prompt": prompt, "post_to": place, "run_as": person.key, **timing}}
    )


def soon(world, seconds=1.5):
    return datetime.fromtimestamp(world.clock() + seconds, UTC)


async def report(talk, text):
    """Wait for the report at the channel's top level, and go on talking under it."""
    talk.thread = (await talk.fake.post_with(text, talk.place)).id


async def test_a_reply_under_a_report_knows_it_and_has_the_repliers_rights(new_team, world):
    team, talk = new_team, new_team.thread()
    talk.plan(talk.search("as the owner"), "Three tickets closed.")
    schedule(world, talk, team.olga, at=soon(world))
    await world.start(tools={"tracker.search": {"tier": "owner"}})
    await report(talk, "Three tickets closed.")
    await team.settled()
    await world.restart()

    await talk.exchange(team.ann, "Which ones?", talk.search("as a member"), "I may not look.")
    assert "Three tickets closed." in talk.requests[-1].text
    assert "you are a member" in talk.results[-1]
    assert talk.ran == ["search as the owner"]
    await team.settled()
    assert len(team.fake.posts(talk.place)) == 1


@one_platform
async def test_each_run_is_fresh_and_has_its_persons_tier(new_team, world):
    talk = new_team.thread()
    talk.plan(talk.drop("users"), "First report.", "Second report.")
    talk.otherwise = "A later report."
    schedule(world, talk, new_team.ann, every="1s")
    await world.start()
    await report(talk, "Second report.")

    assert "you are a member" in talk.requests[1].last and talk.ran == []
    assert len(talk.requests[2].messages) == 1 and "you are a member" not in talk.requests[2].text
    assert "previous report" in talk.requests[2].last and "First report." in talk.requests[2].last


async def test_a_held_call_in_a_run_gets_a_card_and_the_report_follows(new_team, world):
    team, talk = new_team, new_team.thread()
    talk.plan(talk.create("Weekly review"), "Filed the review.")
    schedule(world, talk, team.ann, at=soon(world))
    await world.start()

    def posted(wanted):
        return team.fake.until(lambda: [m for m in team.fake.messages if m.place == talk.place and wanted(m)])

    [card] = await posted(lambda message: "Approve" in message.buttons)
    assert "Ann" in card.text and talk.ran == []
    await team.fake.click(team.olga.id, card, card.buttons["Approve"])
    await posted(lambda message: "Filed the review." in message.text)
    assert talk.ran == ["create Weekly review"]


@one_platform
async def test_a_cron_time_fires_once_in_its_zone_however_often_the_bot_restarts(new_team, world):
    # 09:00 on the first Monday of 2024 in Auckland, which is still Sunday in UTC.
    due = datetime(2023, 12, 31, 20, tzinfo=UTC).timestamp()
    world.clock.behind = world.clock() - (due - 60)
    talk = new_team.thread()
    talk.plan("Monday's report.")
    schedule(world, talk, new_team.ann, cron="0 9 * * 1", timezone="Pacific/Auckland")
    await world.start()
    await new_team.settled()
    await world.stop()
    assert talk.requests == []
    world.clock.advance(120)
    await world.start()
    await report(talk, "Monday's report.")

    for later in 0, 24 * HOUR:
        await world.stop()
        world.clock.advance(later)
        await world.start()
        await world.bot.idle()
    assert len(talk.requests) == 1


@one_platform
async def test_a_restart_does_not_start_an_interval_over(new_team, world):
    world.clock.behind = 2 * HOUR
    talk = new_team.thread()
    talk.plan("The report.")
    schedule(world, talk, new_team.ann, every="2h")
    await world.start()
    await new_team.settled()
    assert talk.requests == []
    await world.stop()
    world.clock.advance(2 * HOUR)
    await world.start()
    await report(talk, "The report.")


async def test_a_dry_run_with_few_tools_reports_as_a_persona_in_an_existing_thread(new_team, world):
    team, talk, run = new_team, new_team.thread(), new_team.thread()
    await world.start(personas={"clerk": {"instructions": "You file."}})
    await talk.exchange(team.bob, "Hello", "Hello, Bob.")
    await world.stop()
    run.place = talk.place
    run.plan(run.search("x"), run.create("Review"), "I would file it.")
    keys = {"thread": talk.thread, "tools": ["tracker.create"], "persona": "clerk", "dry_run": True}
    schedule(world, run, team.ann, at=soon(world, 0), **keys)
    await world.start()
    await talk.shows("I would file it.")
    assert "You file." in run.requests[0].system and run.ran == []
    assert "no tool named" in run.results[0] and "dry run" in run.results[1].lower()


@one_platform
async def test_a_fixed_call_in_the_config_needs_no_model(new_team, world):
    talk = new_team.thread()
    call = {"tool": "tracker.search", "arguments": {"query": "open"}, "at": soon(world, 0)}
    to = {"post_to": talk.fake.key(talk.place), "run_as": new_team.ann.key}
    await world.start(schedules={"open": call | to})
    await report(talk, "found: open")
    assert talk.requests == []


@one_platform
async def test_a_run_never_falls_back_to_a_persona_with_more_tools(new_team, world):
    talk = new_team.thread()
    schedule(world, talk, new_team.ann, at=soon(world, 0), persona="reader")
    await world.start(personas={"reader": {"tools": [], "tier": "admin"}})
    await new_team.dm(new_team.ann).shows("its persona is gone, or")
    assert talk.requests == []


@one_platform
@pytest.mark.parametrize(
    ("key", "fix"),
    [
        ({"persona": "raeder"}, "The nearest is reader"),
        ({"tools": ["tracker__search"]}, 'Write "tracker.search"'),
        ({"tools": ["traker.*"]}, "The nearest is tracker"),
    ],
)
async def test_a_misspelt_name_in_a_schedule_is_refused(new_team, world, key, fix):
    world.configure(personas={"reader": {}})
    schedule(world, new_team.thread(), new_team.ann, every="1d", **key)
    with pytest.raises(SetupError, match=fix):
        load(world.file)
