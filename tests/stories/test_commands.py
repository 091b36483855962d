"""The `!` commands that do not steer or stop, and compaction on request."""

import re

from bot.domain import voice
from tests.audit.folder import on_disk
from tests.fakes.model import Call
from tests.stories.world import one_platform


async def test_commands_answer_without_the_model(team):
    talk = team.thread()
    await talk.ask(team.ann, "!help")
    help = await talk.shows(voice.HELP)
    named = set(re.findall(r"!(\w+)", help.text))
    assert named >= {
        "stop",
        "steer",
        "queue",
        "new",
        "status",
        "help",
        "compact",
        "forget",
        "whoami",
        "usage",
    }
    for command, answer in [
        ("!stop", voice.NOTHING_TO_STOP),
        ("!steer", voice.needs_text("steer")),
        ("!queue", voice.needs_text("queue")),
        ("!compact", voice.NOTHING_TO_COMPACT),
    ]:
        await talk.ask(team.ann, command)
        await talk.shows(answer)
    assert talk.requests == []


async def test_status_shows_the_work_and_the_context_also_after_a_restart(team, world):
    talk = team.thread()
    gate = talk.gate()
    await talk.ask(team.ann, "Look into it", gate.call, talk.create("Fix the login"))
    await gate.reached()
    await talk.say(team.ada, "!status")
    assert "You are an admin" in (await talk.shows("Working for Ann")).text
    gate.open()
    await talk.card()
    await world.restart()

    await talk.say(team.ann, "!status")
    status = (await talk.shows("Idle")).text.replace(",", "")
    context, used = (int(re.search(rf"{label} (\d+)", status)[1]) for label in ("about", "so far:"))
    assert "0 messages 1 card" in status and "of 128000 tokens" in status
    assert 0 <= context - talk.requests[-1].tokens < 200
    assert 0 < used - sum(request.tokens for request in talk.requests) < 200


async def test_new_archives_the_conversation_and_withdraws_its_cards(team, world):
    dm = team.dm(team.olga)
    await dm.say(team.olga, "The codeword is marzipan", dm.create("Fix the login"))
    card = await dm.card()
    await dm.say(team.olga, "!new")
    await dm.shows(voice.STARTED_AFRESH)
    await card.settles(voice.WITHDRAWN)

    await dm.exchange(team.olga, "What is the codeword?", "No idea.")
    assert "marzipan" not in dm.requests[-1].text
    assert on_disk(world.data, "marzipan")


async def test_in_a_shared_thread_new_and_forget_are_for_the_starter_or_an_admin(team):
    talk = team.thread()
    await talk.exchange(team.ann, "The codeword is marzipan", "Noted.")
    for command in "new", "forget":
        await talk.say(team.bob, f"!{command}")
        await talk.shows(voice.starter_only(command))
    await talk.exchange(team.bob, "What is the codeword?", "Marzipan.")
    assert "marzipan" in talk.requests[-1].text

    await talk.say(team.ann, "!new")
    await talk.shows(voice.STARTED_AFRESH)
    await talk.say(team.ada, "!forget")
    await talk.shows(voice.FORGOTTEN)


async def test_forget_leaves_nothing_of_the_conversation_on_disk(team, world):
    talk, other = team.thread(), team.thread()
    await other.exchange(team.bob, "Keep the nougat", "Kept.")
    asked = await talk.exchange(team.ann, "Archived marzipan", "Noted: marzipan.")
    await talk.say(team.ann, "!new")
    await talk.shows(voice.STARTED_AFRESH)
    dump = Call("tracker__big", size=200_000)
    await talk.ask(team.ann, "More marzipan", dump, talk.search("marzipan"), talk.create("marzipan"))
    card = await talk.card()
    assert on_disk(world.data, "marzipan") and on_disk(world.data, "line 0000010000")

    await talk.say(team.ann, "!forget")
    await talk.shows(voice.FORGOTTEN)
    await talk.no_buttons()
    await team.settled()
    assert not on_disk(world.data, "marzipan") and not on_disk(world.data, "line 0000010000")
    assert on_disk(world.data, "nougat")

    await card.press(team.olga, "Approve")
    await team.told(team.olga, "Nothing ran")
    await team.fake.redeliver(asked)
    await world.restart()
    await talk.exchange(team.ann, "Remember me?", "No.")
    assert "marzipan" not in talk.requests[-1].text and not on_disk(world.data, "marzipan")
    assert talk.ran == ["search marzipan"]


@one_platform
async def test_forget_waits_for_the_turn_before_it_and_erases_that_too(team, world):
    talk = team.thread()
    gate = talk.gate()
    await talk.ask(team.ann, "The codeword is marzipan", gate.call, "Noted.")
    await gate.reached()
    await talk.marked(await talk.say(team.ann, "!forget"))
    gate.open()
    await talk.shows(voice.FORGOTTEN)
    await team.settled()
    assert not on_disk(world.data, "marzipan")
    await talk.exchange(team.ann, "Remember me?", "No.")


async def test_compact_goes_on_from_a_summary_also_after_a_restart(team, world):
    talk = team.thread()
    await talk.exchange(team.ann, "The codeword is marzipan", talk.search("sweets"), "Noted.")
    await talk.say(team.ann, "!compact")
    await talk.shows(voice.COMPACTED)
    assert "marzipan" in talk.summaries[0].text
    await world.restart()

    await talk.exchange(team.ann, "Where were we?", "At the gist.")
    assert "The gist of" in talk.requests[-1].text and "marzipan" not in talk.requests[-1].text


@one_platform
async def test_compacting_while_a_card_waits_keeps_the_card_working(team):
    talk = team.thread()
    await talk.exchange(team.ann, "Hello", "Hello, Ann.")
    await talk.ask(team.ann, "File it", talk.create("Fix the login"), "Filed.")
    card = await talk.card()
    await talk.say(team.ann, "!compact")
    await talk.shows(voice.COMPACTED)
    await card.press(team.olga, "Approve")
    await talk.shows("Filed.")
    assert "created: Fix the login" in talk.requests[-1].last


@one_platform
async def test_the_model_may_compact_but_not_over_and_over(new_team, world):
    await world.start(model={"context_window": 16_000})
    talk, compact = new_team.thread(), Call("compact_context")
    await talk.exchange(new_team.ann, f"About {talk.tag}: " + "marzipan " * 3000, "Noted.")
    await talk.exchange(new_team.ann, "Tidy up and answer", compact, compact, compact, "Tidied.")
    assert len(talk.summaries) == 1
    assert "marzipan" not in talk.requests[-1].text and "Tidy up and answer" in talk.requests[-1].text
