"""Delivery, threads and stop, against the real process."""

import asyncio
import re

import pytest

from bot.domain import voice
from tests.fakes.model import Calls, Say, Stall, Status
from tests.fakes.platform import Limit, Lose

pytestmark = pytest.mark.asyncio(loop_scope="module")


async def test_d1_a_mention_that_arrives_again_gets_one_turn_and_one_reply(live):
    talk = live.thread()
    asked = await talk.ask(live.ann, "What is new?", "Nothing much.")
    await live.fake.redeliver(asked)
    await talk.shows("Nothing much.")
    await live.fake.redeliver(asked)

    await talk.exchange(live.ann, "And now?", "Still nothing.")
    assert talk.texts == ["Nothing much.", "Still nothing."]
    assert talk.requests[-1].text.count("What is new?") == 1
    assert live.fake.posts(talk.place) == []


async def test_d2_a_post_whose_response_is_lost_stands_once(live):
    talk = live.thread()
    live.fake.fail("post", Lose())
    await talk.exchange(live.ann, "What is new?", "Nothing much.")

    await talk.exchange(live.ann, "And now?", "Still nothing.")
    assert talk.texts == ["Nothing much.", "Still nothing."]


async def test_d7_a_long_429_on_one_thread_holds_up_no_other(live):
    waiting, other = live.thread(), live.thread()
    operation = {"slack": "post", "discord": "open"}[live.fake.name]
    live.fake.fail(operation, Limit(130))
    await waiting.ask(live.ann, "First?", "Delayed.")
    await live.fake.until(lambda: not live.fake.faults[operation])

    await other.exchange(live.bob, "Second?", "At once.")
    await other.exchange(live.bob, "Third?", "Again at once.")
    assert waiting.posts == []


async def test_t3_it_stays_quiet_while_people_talk_to_each_other(live):
    talk = live.thread()
    await talk.exchange(live.ann, "When is the release?", "On Friday.")
    await talk.say(live.bob, "Friday is too early")
    await talk.say(live.ann, "Monday suits me")

    await talk.exchange(live.bob, "What did we agree?", "Monday.")
    assert talk.texts == ["On Friday.", "Monday."]
    assert re.search("Bob.*Friday is too early.*Ann.*Monday suits me", talk.requests[-1].last, re.DOTALL)


async def test_t6_an_error_with_a_path_and_a_token_reaches_chat_as_a_reference(live, process):
    talk, key = live.thread(), process.model.key
    error = {"error": {"message": f"cannot read /srv/private/keys.py with {key}"}}
    await talk.ask(live.ann, "What is new?", Status(400, body=error))
    notice = await talk.shows("Reference")

    assert len(notice.text) < 200
    assert "/srv" not in notice.text and key not in notice.text
    assert re.search(r"Reference (\w+)", notice.text)[1] in process.bot.log
    assert key not in process.bot.log
    await talk.exchange(live.ann, "And now?", "Back again.")


async def test_r1_stop_while_the_model_streams(live, process):
    talk = live.thread()
    await talk.ask(live.ann, "Write an essay", Stall(Say("Never finished.")))
    request = await talk.asked(1)
    await talk.say(live.ann, "!stop")
    await process.model.until(lambda: request.closed)

    await talk.shows("Stopped by Ann")
    await talk.exchange(live.ann, "Just a line, then", "A line.")
    assert talk.texts == [voice.stopped("Ann", []), "A line."]


async def test_r1_stop_between_calls_says_what_had_run(live):
    talk = live.thread()
    await talk.ask(live.ann, "Look into it", talk.search("login"), Stall(talk.search("logout")))
    await talk.asked(2)
    await talk.say(live.ann, "stop")

    await talk.shows(voice.stopped("Ann", ["tracker.search"]))
    await talk.exchange(live.ann, "Still there?", "Yes.")
    assert talk.ran == ["search login"]


async def test_r1_the_stop_button_ends_a_long_call_and_the_rest_of_its_batch(live):
    talk = live.thread()
    gate = talk.gate()
    await talk.ask(live.ann, "Look into it", Calls(gate.call, talk.gate("slow_write").call))
    await gate.reached()
    working = await talk.panel("Stop")
    await working.press(live.ann, "Stop")

    await talk.shows("Stopped by Ann")
    await talk.exchange(live.ann, "Still there?", "Yes.")
    await talk.no_buttons()
    assert working.post.deleted
    assert talk.ran == ["slow_read"]


async def test_r1_stop_while_held_withdraws_the_card(live):
    talk = live.thread()
    await talk.ask(live.ann, "File it", talk.create("Fix the login"))
    card = await talk.card()
    await talk.say(live.ann, "!stop")
    await card.settles(voice.WITHDRAWN)
    await card.press(live.olga, "Approve")
    await live.told(live.olga, voice.WITHDRAWN)

    await talk.exchange(live.ann, "Still there?", "Yes.")
    assert talk.ran == []


async def test_r2_three_follow_ups_during_a_call_reach_the_model_in_order(live):
    talk = live.thread()
    gate = talk.gate()
    await talk.ask(live.ann, "Look into it", gate.call, "All noted.")
    await gate.reached()
    for text in ("red first", "green second", "blue third"):
        await talk.marked(await talk.say(live.ann, text))
    gate.open()

    await talk.shows("All noted.")
    assert talk.results == ["opened"]
    assert re.findall("red|green|blue", talk.requests[1].last) == ["red", "green", "blue"]
    await talk.exchange(live.ann, "Thanks", "Welcome.")
    assert talk.texts == ["All noted.", "Welcome."]


async def test_a3_of_two_clicks_at_once_one_decides_and_the_other_is_told(live):
    talk = live.thread()
    await talk.ask(live.ann, "File it", talk.create("Fix the login"), "Settled.")
    card = await talk.card()
    await asyncio.gather(card.press(live.olga, "Approve"), card.press(live.omar, "Approve"))

    await talk.shows("Settled.")
    await card.settles("It ran.")
    winner, loser = (live.olga, live.omar) if "by Olga" in card.post.text else (live.omar, live.olga)
    await live.told(loser, f"already settled. Approved by {winner.name}")
    assert live.fake.whispers[winner.id] == []
    assert talk.ran == ["create Fix the login"]


async def test_a4_only_an_owner_can_decide(live):
    talk = live.thread()
    await talk.ask(live.ann, "File it", talk.create("Fix the login"), "Filed.")
    card = await talk.card()
    for person, label in (
        (live.gil, "Approve"),
        (live.bob, "Deny"),
        (live.ann, "Approve"),
        (live.ada, "Approve"),
    ):
        await card.press(person, label)
        await live.told(person, "Only an owner can decide this")
    assert talk.ran == [] and talk.texts == [card.post.text] and card.post.buttons

    await card.press(live.olga, "Approve")
    await talk.shows("Filed.")
    assert talk.ran == ["create Fix the login"]


async def test_a6_a_guest_waits_for_an_owners_turn_and_then_has_a_guests_rights(live):
    talk = live.thread(guests=True)
    gate = talk.gate()
    await talk.ask(live.olga, "Look into it", gate.call, "Done for Olga.")
    await gate.reached()
    await talk.marked(await talk.ask(live.gil, "Do that for me too", gate.call, "Not for Gil."))
    gate.open()

    await talk.shows("Not for Gil.")
    assert "for me too" not in talk.requests[1].text
    assert "you are a guest" in talk.results[-1]
    assert talk.ran == ["slow_read"]
    assert talk.texts[0] == "Done for Olga." and "you are a guest" in talk.texts[1]


async def test_a9_fifty_threads_each_get_their_own_answer(live):
    """After the stories that need a Stop button: on a slow machine it uses up a minute's drafts."""
    people = [live.person(f"Member {number}") for number in range(10)]
    places = [live.fake.add_channel() for _ in range(7)]
    talks = [live.thread(places[number % 7]) for number in range(50)]
    turns = [asyncio.Event() for _ in talks]
    for number, talk in enumerate(talks):
        answer = Stall(Say(f"Answer {number}."), until=turns[number])
        await talk.ask(people[number % 10], "Look it up", talk.search(f"topic {number}"), answer)
    for talk in talks:
        await talk.asked(2)
    for turn in reversed(turns):
        turn.set()

    for number, talk in enumerate(talks):
        await talk.shows(f"Answer {number}.")
        await talk.no_buttons()
    for number, talk in enumerate(talks):
        assert talk.texts == [f"Answer {number}."]
        assert talk.results == [f"found: topic {number} {talk.tag}"]


async def test_d5_a_dead_socket_is_replaced_and_the_gap_is_fetched(live):
    known, new = live.thread(), live.thread()
    await known.exchange(live.ann, "Hello", "Hello, Ann.")
    sockets = live.fake.calls["connect"]
    live.fake.go_silent()
    await known.say(live.ann, "Anyone there?", "Here again.")
    await new.ask(live.bob, "Anyone here?", "Here too.")

    await known.shows("Here again.")
    await new.shows("Here too.")
    await known.exchange(live.ann, "Good", "Quite.")
    assert known.texts == ["Hello, Ann.", "Here again.", "Quite."]
    assert live.fake.calls["connect"] == sockets + 1
