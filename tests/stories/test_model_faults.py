"""A model that fails, loops or dawdles ends in one plain notice, and the thread goes on."""

import re

import pytest

from bot.domain import voice
from tests.fakes.model import Calls, Empty, Refusal, Say, Stall, Status, StreamError
from tests.stories.world import one_platform

DOWN = Status(503, retry_after=0)


@one_platform
async def test_passing_faults_are_retried_out_of_sight(team):
    talk = team.thread()
    await talk.exchange(team.ann, "Hello", Status(429, retry_after=0), DOWN, "Hello, Ann.")
    await talk.exchange(team.ann, "And now?", StreamError(), "Whole.")
    await talk.exchange(team.ann, "And then?", Empty(), "Not empty.")
    assert talk.texts == ["Hello, Ann.", "Whole.", "Not empty."]


async def test_a_model_that_stays_down_gives_a_retry_button_for_the_asker(team, world):
    talk = team.thread()
    talk.otherwise = DOWN
    await talk.ask(team.ann, "Look it up", talk.search("login"))
    notice = await talk.panel("Retry")
    assert "overloaded" in notice.post.text and len(talk.requests) < 10
    await world.restart()

    talk.otherwise = None
    await notice.press(team.bob, "Retry")
    await team.told(team.bob, voice.NOT_YOUR_BUTTON)
    talk.plan("It is open.")
    await notice.press(team.ann, "Retry")
    await talk.shows("It is open.")
    await notice.press(team.ann, "Retry")
    await team.told(team.ann, voice.BUTTON_SPENT)
    await talk.no_buttons()
    assert talk.texts[1:] == ["It is open."]
    assert talk.ran == ["search login"]


@one_platform
async def test_a_fallback_answers_when_the_main_model_cannot(new_team, world):
    fallback = {"api": "openai-responses", "name": "fake-fallback", "base_url": f"{world.model.url}/v1"}
    await world.start(model={"fallbacks": [fallback]})
    talk = new_team.thread()
    talk.otherwise = lambda seen: "From the fallback." if seen.model == "fake-fallback" else DOWN
    await talk.ask(new_team.ann, "Look it up", talk.search("login"))
    await talk.shows("From the fallback.")

    await talk.exchange(new_team.ann, "And now?", "From the main model.")
    assert talk.requests[-1].model == "fake-model"
    assert talk.texts == ["From the fallback.", "From the main model."]


@one_platform
@pytest.mark.parametrize(
    ("step", "parts"),
    [
        (Refusal(), [voice.DECLINED]),
        (Say("It began", finish="cut"), ["It began", voice.ANSWER_CUT]),
        (Status(401), ["refused access"]),
    ],
    ids=["refusal", "cut answer", "revoked key"],
)
async def test_an_answer_that_cannot_be_had_is_explained(team, step, parts):
    talk = team.thread()
    await talk.ask(team.ann, "Tell me", step)
    for part in parts:
        await talk.shows(part)
    await talk.exchange(team.ann, "Something else", "Gladly.")


@one_platform
async def test_a_call_in_a_reply_that_hit_the_output_limit_does_not_run(team):
    talk = team.thread()
    talk.otherwise = "Shorter, then."
    await talk.ask(team.ann, "Look it up", Calls(talk.search("half a thought"), finish="cut"))
    await team.settled()
    assert talk.ran == [] and talk.texts
    await talk.exchange(team.ann, "Something else", "Gladly.")


async def test_t6_an_exception_of_our_own_reaches_chat_as_a_reference(new_team, world):
    class Broken:
        async def complete(self, request):
            raise RuntimeError(f"/srv/private/keys.py has {world.model.key}")

        async def check(self): ...

        async def close(self): ...

    world.bot.model, world.expects_traceback = Broken(), True
    await world.start()
    talk = new_team.thread()
    await talk.ask(new_team.ann, "Hello")
    await new_team.settled()

    reference = re.search(r"Reference (\w+)", talk.texts[0])[1]
    assert talk.texts == [voice.failed(None, reference)]
    assert reference in world.bot.log and "/srv/private/keys.py" in world.bot.log


@one_platform
async def test_a_model_that_loops_stops_at_the_cap_which_a_card_does_not_reset(new_team, world):
    await world.start(limits={"steps_per_turn": 4})
    talk = new_team.thread()
    talk.otherwise = talk.search("again")
    await talk.ask(new_team.ann, "Keep at it", talk.search("again"), talk.create("Fix the login"))
    card = await talk.card()
    await world.restart()
    await card.press(new_team.olga, "Approve")
    await new_team.settled()

    assert len(talk.requests) == 4
    [notice] = talk.texts[1:]
    assert "limit of 4 steps" in notice and "tracker.create" in notice
    await talk.exchange(new_team.ann, "Go on", talk.search("once more"), "Done.")


@one_platform
@pytest.mark.parametrize("slow", ["model", "tool"])
async def test_a_turn_ends_at_the_work_time_limit(new_team, world, slow):
    await world.start(limits={"work_minutes": 0.02})
    talk = new_team.thread()
    await talk.ask(
        new_team.ann, "Take your time", Stall(Say("Never.")) if slow == "model" else talk.gate().call
    )
    await talk.shows(voice.out_of_time(0.02, []))
    await talk.exchange(new_team.ann, "Quickly, then", "At once.")
