"""Platforms that refuse, limit or drop, and what was said while the bot was away."""

import asyncio
import sqlite3
from contextlib import closing

import pytest

from bot.domain import voice
from tests.fakes.model import Say, Stall
from tests.fakes.platform import Break, Forbid, Limit, Lose
from tests.stories.talk import eventually
from tests.stories.world import HOUR


async def test_d7_a_long_wait_is_kept_over_a_restart_and_then_there_is_one_answer(new_team, world):
    team, world.clock.behind = new_team, 140
    await world.start(limits={"drain_seconds": 0.2})
    talk, operation = team.thread(), {"slack": "post", "discord": "open"}[team.fake.name]
    team.fake.fail(operation, Limit(130))
    await talk.ask(team.ann, "Hello", "Hello, Ann.")
    await team.fake.until(lambda: not team.fake.faults[operation])
    await team.heard()
    await world.restart()
    await team.thread().exchange(team.bob, "Hello", "Hello, Bob.")
    assert talk.posts == []

    await world.stop()
    world.clock.advance(140)
    team.fake.end_waits()
    await world.start()
    await team.settled()
    assert talk.texts == ["Hello, Ann."]


@pytest.mark.parametrize("fault", [Limit(0.3), Break(), Lose()], ids=lambda fault: type(fault).__name__)
async def test_a_post_that_fails_for_now_keeps_its_place_in_the_thread(team, fault):
    talk = team.thread()
    team.fake.fail("post", fault)
    await talk.ask(team.ann, "Hello", "For Ann.")
    await talk.ask(team.bob, "Hello", "For Bob.")
    await talk.shows("For Bob.")
    assert talk.texts == ["For Ann.", "For Bob."]


async def test_d2_a_card_whose_response_is_lost_stands_once_and_works(team):
    talk = team.thread()
    team.fake.fail("post", Lose())
    await talk.ask(team.ann, "File it", talk.create("Fix the login"), "Filed.")
    card = await talk.card()
    await card.press(team.olga, "Approve")
    await talk.shows("Filed.")
    await card.settles("It ran.")
    assert talk.texts == [card.post.text, "Filed."]


@pytest.mark.parametrize("platform", ["slack"])
async def test_a_lost_response_that_cannot_be_checked_is_resent_and_marked(team):
    talk = team.thread()
    await talk.exchange(team.ann, "Hello", "Hello, Ann.")
    await team.settled()
    team.fake.fail("post", Lose())
    team.fake.fail("history", *[Forbid()] * 5)
    await talk.ask(team.ann, "What is new?", "Nothing much.")
    assert "Nothing much." in (await talk.shows(voice.POSSIBLE_REPEAT)).text


async def test_a_thread_that_was_closed_is_logged_and_blocks_nothing(team, world):
    def close(closed):
        if team.fake.name == "slack":
            team.fake.workspace.conversations[talk.place].archived = closed
        else:
            team.fake.archive(talk.thread, archived=closed, locked=closed)

    talk, finish = team.thread(), asyncio.Event()
    await talk.exchange(team.ann, "Hello", "Hello, Ann.")
    await talk.ask(team.ann, "What is new?", Stall(Say("Undeliverable."), until=finish))
    await talk.asked(2)
    close(True)
    finish.set()
    await team.thread().exchange(team.bob, "Hello", "Hello, Bob.")
    await team.settled()
    assert {"slack": "is_archived", "discord": "160005"}[team.fake.name] in world.bot.log

    close(False)
    await talk.exchange(team.ann, "Back again", "Welcome back.")
    assert talk.texts == ["Hello, Ann.", "Welcome back."]


async def test_d5_readiness_drops_with_a_dead_socket_but_not_with_a_quiet_one(new_team, world):
    fake = new_team.fake
    if fake.name == "slack":
        world.configure(slack={"ping_seconds": 0.4})
    else:
        fake.heartbeat = 0.4
    await world.start()
    await asyncio.sleep(2)  # Five pings' worth of real silence is what is being tested.
    assert fake.calls["connect"] == 1

    fake.fail("connect", Limit(0.5))  # Keeps it offline for long enough to be seen.
    fake.go_silent()
    await eventually(lambda: not world.bot.app.online)
    await eventually(lambda: world.bot.app.online)
    await new_team.thread().exchange(new_team.ann, "Hello", "Hello, Ann.")
    assert fake.calls["connect"] == 3


async def test_a_live_message_does_not_hide_the_gap_before_it(team):
    talk = team.thread()
    await talk.exchange(team.ann, "Hello", "Hello, Ann.")
    await team.settled()
    missed = team.thread(talk.place)
    await team.fake.drop_socket()
    team.fake.fail("history", Limit(1))
    await missed.ask(team.bob, "Sent into the gap", "Caught up.")
    await team.fake.until(lambda: team.fake.online)
    await team.thread(talk.place).exchange(team.ada, "Sent live", "At once.")
    await team.world.stop()
    team.fake.end_waits()
    await team.world.start()

    await missed.shows("Caught up.")
    await team.settled()
    assert missed.texts == ["Caught up."]


async def test_the_first_start_answers_no_history_and_neither_does_the_second(new_team, world):
    team, old = new_team, new_team.thread()
    await old.ask(team.ann, "From before the install", at=world.clock() - 5)
    await world.start()
    await team.settled()
    await world.stop()
    missed = team.thread(old.place)
    await missed.ask(team.ann, "From the downtime", "Caught up.")
    await world.start()

    await missed.shows("Caught up.")
    await team.settled()
    assert old.posts == []


async def test_catch_up_can_be_turned_off(team, world):
    talk = team.thread()
    await talk.exchange(team.ann, "Hello", "Hello, Ann.")
    await world.stop()
    await talk.ask(team.ann, "Anyone there?")
    await world.start(catch_up=False)
    await talk.exchange(team.ann, "And now?", "Here.")
    await team.settled()
    assert team.fake.calls["history"] == 0
    assert "Anyone there?" not in talk.requests[-1].text


async def test_a_request_over_an_hour_old_is_asked_about_before_anything_is_done(new_team, world):
    team, world.clock.behind = new_team, 2 * HOUR
    talk = team.thread()
    await world.start()
    await team.settled()
    await world.stop()
    await talk.ask(team.ann, "Restart the server")
    world.clock.advance(2 * HOUR)
    await world.start()
    question = await talk.panel(voice.GO_AHEAD)
    assert "Restart the server" in question.post.text and "still wanted?" in question.post.text
    await question.press(team.olga, voice.GO_AHEAD)
    await team.told(team.olga, voice.NOT_YOUR_BUTTON)
    assert talk.requests == []

    talk.plan("Restarted.")
    await question.press(team.ann, voice.GO_AHEAD)
    await talk.shows("Restarted.")
    await talk.no_buttons()
    assert "Restart the server" in talk.requests[0].last


async def test_a_locked_database_acknowledges_nothing_and_loses_nothing(team, world):
    talk, world.expects_traceback = team.thread(), True
    await team.settled()
    world.bot.take_log()
    with closing(sqlite3.connect(world.data / "threadhand.db", isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        await talk.ask(team.ann, "Hello", "Hello, Ann.")
        await eventually(lambda: "locked" in world.bot.log)
        if team.fake.name == "slack":
            assert len([e for e in team.fake.unacked.values() if talk.tag in str(e)]) == 2
        assert talk.requests == []

    await talk.shows("Hello, Ann.")
    await team.settled()
    assert talk.texts == ["Hello, Ann."]
