"""`ask_user`."""

from bot.domain import voice
from tests.fakes.model import Call
from tests.stories.test_schedules import report, schedule, soon
from tests.stories.world import one_platform

WHICH = Call("ask_user", question="Which region?", choices=["North", "South"])


async def test_only_the_speaker_can_choose_also_after_a_restart(team, world):
    talk = team.thread()
    await talk.ask(team.ann, "Report on sales", WHICH, "South it is.")
    card = await talk.panel("South")
    assert "Which region?" in card.post.text and card.post.pings == {team.ann.id}
    await world.restart()

    await card.press(team.olga, "North")
    await team.told(team.olga, voice.NOT_YOUR_QUESTION)
    await card.press(team.ann, "South")
    await talk.shows("South it is.")
    await card.settles("Answer: South")
    assert talk.results == ["South"] and len(talk.requests) == 2


async def test_a_typed_answer_reaches_the_model(team, world):
    talk = team.thread()
    await talk.ask(team.ann, "Report on sales", WHICH, "Both, then.")
    card = await talk.panel("Other")
    await world.restart()
    await team.fake.fill(team.ann.id, card.post, card.buttons["Other"], "Both,\nplease")
    await talk.shows("Both, then.")
    assert talk.results == ["Both,\nplease"]


async def test_writing_in_the_thread_answers_too(team):
    talk = team.thread()
    await talk.ask(team.ann, "Report on sales", Call("ask_user", question="Which year?"), "For 2026.")
    card = await talk.panel("Answer")
    await talk.say(team.ann, "last year")
    await card.settles("Answered in the thread")
    await team.settled()
    assert "last year" in talk.requests[1].last and talk.texts[1:] == ["For 2026."]


@one_platform
async def test_a_question_can_be_skipped_and_no_answer_approves_a_call(team):
    talk = team.thread()
    await talk.ask(team.olga, "File it", WHICH, talk.create("Sales"))
    await (await talk.panel("Skip")).press(team.olga, "Skip")
    card = await talk.card()
    assert "Skipped by Olga" in talk.results[0]
    await talk.exchange(team.olga, "yes", "Please use the card.")
    assert talk.ran == [] and card.post.buttons


@one_platform
async def test_a_schedule_cannot_ask(new_team, world):
    talk = new_team.thread()
    talk.plan(WHICH, "I assumed the north.")
    schedule(world, talk, new_team.ann, at=soon(world, -1))
    await world.start()
    await report(talk, "I assumed the north.")
    assert "no tool named ask_user" in talk.results[0]


async def test_a_written_answer_brings_its_file_once_and_what_others_said_meanwhile(team):
    talk = team.thread()
    await talk.ask(team.ann, "Report", Call("ask_user", question="Which year?"), "Thanks.")
    await talk.panel("Answer")
    await talk.say(team.bob, "the figures for 2025 are wrong")
    await talk.ask(team.ann, "this one", files={"a.txt": b"2026"})
    await talk.shows("Thanks.")
    assert "2025 are wrong" in talk.requests[1].text and team.fake.calls["download"] == 1
