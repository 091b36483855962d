"""What Slack and Discord both promise about progress, uploads, forms and `/threadhand`."""

import time

import pytest

from bot.domain.channel import Call
from bot.domain.chat import COMMAND, FORM, Button, Click, CommandSpec, Draft, File, Post
from bot.domain.people import Thread
from tests.channels.test_contract import networked, send_surely
from tests.fakes.platform import Lose

pytestmark = networked

STOP = (Button("Stop", "stop:1", "danger"),)
COMMANDS = (
    CommandSpec("status", "Show what is going on", False),
    CommandSpec("steer", "Change course", True),
)


def draft(bot, text="", step=""):
    return Post(text, buttons=STOP, draft=Draft(bot.fake.key(bot.ann), step))


async def test_seen_shows_on_the_message_and_posts_nothing(bot):
    heard = await bot.ask()
    await bot.channel.open(heard.thread, heard.text)
    assert not bot.fake.messages[0].seen
    await bot.channel.live.seen(heard.thread, heard.ref)

    assert bot.fake.messages[0].seen
    assert bot.posts(heard.thread) == []


async def test_a_draft_shows_its_step_grows_and_becomes_the_answer(bot):
    thread = await bot.thread()
    ref = await bot.channel.post(thread, draft(bot, step="Running tracker.search"), "k1")
    [message] = bot.posts(thread)
    assert "Running tracker.search" in message.text
    assert message.buttons == {"Stop": "stop:1"}

    for text in ("Two", "Two tickets"):
        assert await bot.channel.live.update(ref, draft(bot, text))
    assert message.text.count("Two") == message.text.count("Two tickets") == 1

    assert await bot.channel.edit(ref, Post("Two tickets are open."))
    assert [(m.text, m.buttons) for m in bot.posts(thread)] == [("Two tickets are open.", {})]


async def test_a_draft_never_pings(bot):
    thread, bob = await bot.thread(), bot.fake.add_person("Bob")
    loud = f"@everyone <!channel> <@{bob}> <!subteam^S01> <@&7>"
    ref = await bot.channel.post(thread, draft(bot, loud, loud), "k1")
    [message] = bot.posts(thread)
    assert message.pings == set()

    assert await bot.channel.live.update(ref, draft(bot, f"{loud} and {loud}", loud))
    assert message.pings == set()


async def test_a_deleted_draft_takes_no_update(bot):
    thread = await bot.thread()
    ref = await bot.channel.post(thread, draft(bot, "One"), "k1")
    assert await bot.channel.edit(ref, None)

    assert not await bot.channel.live.update(ref, draft(bot, "One two"))
    assert bot.posts(thread) == []


async def test_a_draft_whose_response_was_lost_is_there_once_and_the_next_process_ends_it(bot):
    thread, post, since = await bot.thread(), draft(bot, step="Working…"), time.time() - 1
    bot.fake.fail("post", Lose())
    ref = await send_surely(bot.channel, thread, post, "k1")

    async with bot.restarted():
        assert await bot.channel.find(thread, post, "k1", since) == ref
        assert await bot.channel.edit(ref, Post("Done."))
    assert [(message.text, message.buttons) for message in bot.posts(thread)] == [("Done.", {})]


@pytest.mark.parametrize("call", [Call.SEEN, Call.DRAFT, Call.UPDATE])
async def test_all_progress_has_a_limit_that_threads_share(bot, call):
    here, there = (Thread(bot.fake.key(bot.fake.add_channel()), id) for id in "12")

    assert set(bot.channel.live.allowances(call, here)) & set(bot.channel.live.allowances(call, there))


async def test_a_binary_file_is_uploaded_byte_for_byte(bot, tmp_path):
    thread, data = await bot.thread(), bytes(range(256)) * 100
    (path := tmp_path / "stored").write_bytes(data)
    await bot.channel.post(thread, Post("The chart.", file=File("chart.png", path=path)), "k1")

    assert [message.files for message in bot.posts(thread) if message.files] == [{"chart.png": data}]


async def test_only_submitting_a_form_is_a_click_also_after_a_restart(bot):
    thread, value, text = await bot.thread(), f"{FORM}answer:1", "a < b\nand é"
    await bot.channel.post(thread, Post("Which?", buttons=(Button("Other…", value),)), "k1")

    async with bot.restarted():
        await bot.fake.fill(bot.ann, bot.posts(thread)[0], value, text)
        [click] = await bot.sink.until(lambda: bot.sink.of(Click))
        await bot.channel.whisper(click, "Not yours to answer.")

    assert (click.thread, click.person, click.value, click.text) == (
        thread,
        bot.fake.key(bot.ann),
        value,
        text,
    )
    assert bot.fake.whispers == {bot.ann: ["Not yours to answer."]}


@pytest.mark.parametrize(("text", "direct"), [("status", True), ("steer is a < b?", False)])
async def test_a_slash_command_is_a_click_that_is_answered_in_private(bot, text, direct):
    place = bot.fake.dm(bot.ann) if direct else bot.place
    async with bot.restarted(**({"commands": COMMANDS} if bot.fake.name == "discord" else {})):
        await bot.fake.command(bot.ann, place, text)
        [click] = await bot.sink.until(lambda: bot.sink.of(Click))
        await bot.channel.whisper(click, "Nothing is running.")

    assert (click.thread, click.value, click.text) == (Thread(bot.fake.key(place)), COMMAND, text)
    assert (bot.fake.whispers, bot.fake.posts(place)) == ({bot.ann: ["Nothing is running."]}, [])
