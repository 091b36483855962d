"""`/threadhand`, forms and the invite link."""

import subprocess
import sys
from dataclasses import replace

import discord
import pytest
from yarl import URL

from bot.channels.discord.invite import invite_link
from bot.domain.chat import FORM, Button, Click, Post
from tests.channels.test_contract_live import COMMANDS
from tests.fakes.platform import Break, Forbid, Limit

on_discord = pytest.mark.parametrize("bot", ["discord"], indirect=True)


@on_discord
async def test_commands_are_registered_only_when_they_differ(bot):
    fake, changed = bot.fake, (COMMANDS[0], replace(COMMANDS[1], summary="x" * 200))
    fake.commands["other"] = {"name": "other", "description": "Not ours"}
    for start, (commands, writes) in enumerate([(COMMANDS, 1), (COMMANDS, 1), (changed, 2), (changed, 2)], 1):
        async with bot.restarted(commands=commands):
            await fake.until(lambda: fake.calls["commands"] == start and fake.calls["register"] >= writes)  # noqa: B023
            await bot.channel.post(await bot.thread(), Post("Up."), f"k{start}")
        assert fake.calls["register"] == writes
    assert set(fake.commands) == {"other", "threadhand"}


@on_discord
@pytest.mark.parametrize("fault", [Forbid(), Limit(150)], ids=repr)
async def test_a_failure_to_register_leaves_the_bot_working(bot, fault):
    bot.fake.fail("register", fault)
    async with bot.restarted(commands=COMMANDS):
        await bot.fake.until(lambda: bot.fake.calls["register"])
        await bot.channel.post(await bot.thread(), Post("Up."), "k1")

        assert (bot.sink.states, bot.fake.calls["register"]) == (["discord up"], 1)


@on_discord
async def test_registering_outlasts_an_outage_and_a_command_names_its_thread(bot):
    thread, long = await bot.thread(), "A line of help.\n\n" * 150
    bot.fake.fail("commands", Break())
    async with bot.restarted(commands=COMMANDS):
        assert await bot.fake.command(bot.ann, bot.place, "steer", thread.id)
        [click] = bot.sink.of(Click)
        await bot.channel.whisper(click, long)

    assert (click.thread, click.text) == (thread, "steer")
    assert [text.count("help") > 0 for text in bot.fake.whispers[bot.ann]] == [True, True]
    assert "".join(bot.fake.whispers[bot.ann]).count("help") == 150


@on_discord
async def test_a_form_takes_its_buttons_label_and_may_be_submitted_to_the_next_process(bot):
    thread, value = await bot.thread(), f"{FORM}1"
    buttons = (Button("No", "no"), Button("L" * 80, value))
    await bot.channel.post(thread, Post("Which?", buttons=buttons), "k1")
    [card] = bot.posts(thread)
    form = await bot.fake.open_form(bot.ann, card, value)
    assert (form["title"], form["components"][0]["component"]["style"], bot.sink.of(Click)) == (
        "L" * 45,
        2,
        [],
    )

    async with bot.restarted():
        assert await bot.fake.submit(bot.ann, card, form, "This one")
        assert [(click.thread, click.text) for click in bot.sink.of(Click)] == [(thread, "This one")]


def test_the_invite_link_asks_for_the_least_and_needs_no_sdk():
    query = URL(invite_link("42")).query
    asked = {name for name, on in discord.Permissions(int(query["permissions"])) if on}
    check = "import sys, bot.channels.discord.invite; sys.exit('discord' in sys.modules)"

    assert (query["client_id"], query["scope"]) == ("42", "bot applications.commands")
    assert asked == {
        *("read_messages", "read_message_history", "add_reactions", "attach_files"),
        *("send_messages", "create_public_threads", "send_messages_in_threads"),
    }
    subprocess.run([sys.executable, "-c", check], check=True)
