"""What only the terminal adapter does: typed buttons, a screen that forgets, and hostile text."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from bot.channels.terminal.people import THREAD
from bot.domain.chat import Button, Draft, File, Post
from bot.domain.errors import SetupError
from bot.domain.people import Tier
from tests.fakes.terminal import FakeTerminal

WORKING = Post("", buttons=(Button("Stop", "stop:1"),), draft=Draft("terminal:owner", "Working…"))


class Inbox(list):
    full = False

    async def receive(self, event):
        if self.full:
            raise OSError("disk full at /secret/path")
        self.append(event)

    def connected(self, platform):
        pass

    def disconnected(self, platform):
        pass


@pytest.fixture
async def fake():
    async with FakeTerminal() as fake:
        yield fake
        assert not fake.violations


@asynccontextmanager
async def running(fake):
    channel, inbox = fake.channel(), Inbox()
    async with asyncio.TaskGroup() as tasks:
        run = tasks.create_task(channel.run(inbox))
        await fake.until(lambda: fake.online)
        yield channel, inbox
        run.cancel()


def card(name):
    return Post(f"Run {name}?", buttons=(Button("Approve", f"yes:{name}"), Button("Go ahead", f"go:{name}")))


async def test_each_tier_is_a_distinct_person_in_one_lasting_conversation(fake):
    async with running(fake) as (channel, inbox):
        for line in (
            "one",
            "/as member",
            "two",
            "/as nobody",
            "/etc/hosts is what?",
            "/as GUEST",
            "four",
            " ",
        ):
            await channel.enter(line)
    speakers = [await channel.directory.speaker(event.person, THREAD.place) for event in inbox]
    assert [speaker.tier for speaker in speakers] == [Tier.OWNER, Tier.MEMBER, Tier.MEMBER, Tier.GUEST]
    assert {(event.thread, event.mentions_bot) for event in inbox} == {(THREAD, True)}
    assert "/as takes one of: owner, admin, member, guest" in fake.screen


async def test_with_several_cards_a_press_needs_a_number(fake):
    async with running(fake) as (channel, inbox):
        first = await channel.post(THREAD, card("a"), "a")
        await channel.post(THREAD, card("b"), "b")
        await channel.enter("/approve")
        assert not inbox
        assert "Type /approve 1 or /approve 2" in fake.screen
        await channel.enter("/go-ahead 2")
        await channel.edit(first, Post("Denied"))
        await channel.enter("/approve 1")
        await channel.enter("/approve")
    assert [click.value for click in inbox] == ["go:b", "yes:b"]
    assert "Nothing is waiting for /approve 1" in fake.screen


async def test_a_card_is_shown_again_and_works_after_a_restart(fake):
    async with running(fake) as (channel, _):
        await channel.edit(await channel.post(THREAD, card("old"), "old"), Post("Done"))
        await channel.post(THREAD, card("deploy"), "deploy")
        await channel.post(THREAD, WORKING, "work")
    async with running(fake) as (channel, inbox):
        assert "Run deploy?" in fake.screen
        assert "old" not in fake.screen
        assert not channel.progress
        assert await channel.find(THREAD, card("deploy"), "deploy", 0)
        await channel.enter("/approve")
    assert [click.value for click in inbox] == ["yes:deploy"]


async def test_a_damaged_buttons_file_is_named(fake):
    fake.buttons_file.write_text("[{")
    with pytest.raises(SetupError, match=r"buttons\.json is damaged"):
        fake.channel()


async def test_progress_can_be_stopped_and_leaves_nothing_on_the_screen(fake):
    async with running(fake) as (channel, inbox):
        ref = await channel.post(THREAD, WORKING, "work")
        assert channel.progress == "Working…"
        await channel.enter("/stop")
        await channel.edit(ref, None)
    assert [click.value for click in inbox] == ["stop:1"]
    assert (channel.progress, fake.screen) == ("", "")


async def test_a_line_that_was_not_stored_says_so(fake):
    async with running(fake) as (channel, inbox):
        inbox.full = True
        await channel.enter("hello")
    assert "not stored" in fake.screen
    assert "/secret/path" not in fake.screen


@pytest.mark.parametrize(
    ("text", "seen"),
    [
        ("a\x1b[2Jb", r"a\x1b[2Jb"),
        ("a\x1b]52;c;aGk=\x07b", r"\x07b"),
        ("a\x9b2Jb\rc\x08", r"a\x9b2Jb\rc\x08"),
        ("a&#13;b&#x202e;c", r"\u202ec"),
        ("<http://example.com/%1b[2J>", "example.com"),
        ("[click](http://example.com/real)", "http://example.com/real"),
        ("[bold red]a[/] [/nothing] :smile:", "[bold red]a[/] [/nothing] :smile:"),
        ("```\n\x1b[2J\n```", r"\x1b[2J"),
        ("<div>List<T></div>", "<div>List<T></div>"),
        ("|url|\n|-|\n|" + "x" * 120 + "END|", "xEND"),
        ("half \ud83d", r"half \ud83d"),
    ],
    ids=ascii,
)
async def test_model_text_is_shown_and_never_obeyed(fake, text, seen):
    async with running(fake) as (channel, _):
        await channel.post(THREAD, Post(text), "answer")
        assert seen in fake.screen
        await channel.post(THREAD, Post("Run?", text, card("a").buttons, File(text, text)), "card")
    assert "Card 1" in fake.screen
