"""Progress and bursts under Discord's real rate limits."""

import asyncio
import time

import pytest

from bot.channels.discord.channel import DiscordChannel
from bot.config.settings import DiscordSettings
from bot.delivery.pacer import Pacer
from bot.domain.channel import Call, Refused, TryLater
from bot.domain.chat import File, Post
from bot.domain.people import Thread
from tests.channels.test_contract import Bot
from tests.channels.test_contract_live import draft
from tests.fakes.discord import FakeDiscord
from tests.fakes.discord.limits import BUCKETS, GLOBAL
from tests.fakes.discord.server import ACTIVE_THREADS

on_discord = pytest.mark.parametrize("bot", ["discord"], indirect=True)


async def crowd(bot, mention=True):
    """Fifty messages, each in a channel of its own."""
    for number in range(50):
        await bot.fake.say(bot.ann, bot.fake.add_channel(), str(number), mention=mention)
    return [await bot.sink.heard(str(number)) for number in range(50)]


async def test_fifty_threads_are_opened_and_answered_with_two_requests_each_and_few_429s():
    async def answer(heard):
        await bot.channel.open(heard.thread, heard.text)
        await bot.channel.post(heard.thread, Post("Done."), heard.ref.id)

    async with FakeDiscord(validate=False) as fake, Bot(fake).connected() as bot:
        asks = await crowd(bot)
        await asyncio.gather(*map(answer, asks))

    assert [[message.text for message in bot.posts(heard.thread)] for heard in asks] == [["Done."]] * 50
    assert fake.calls["open"] + fake.calls["post"] - fake.calls["limited"] == 100
    assert fake.calls["limited"] <= 10


async def test_fifty_threads_with_all_the_progress_allowed_are_answered_with_few_429s():
    async def work(heard):
        thread, ref = heard.thread, None
        if pacer.take(live.allowances(Call.SEEN, thread)):
            await live.seen(thread, heard.ref)
        if pacer.take(live.allowances(Call.DRAFT, thread), lease=True):
            ref = await bot.channel.post(thread, draft(bot, "So"), heard.ref.id)
        return thread, ref

    async def finish(thread, ref):
        await (
            bot.channel.edit(ref, Post("Done."))
            if ref
            else bot.channel.post(thread, Post("Done."), thread.id)
        )

    async with FakeDiscord(validate=False) as fake, Bot(fake).connected() as bot:
        pacer, live = Pacer(), bot.channel.live
        for number in range(50):
            place = fake.add_channel()
            await fake.say(bot.ann, place, str(number), fake.add_thread(place))
        working = await asyncio.gather(*[work(await bot.sink.heard(str(number))) for number in range(50)])
        await asyncio.gather(*(finish(*each) for each in working))

    assert [[message.text for message in bot.posts(thread)] for thread, _ in working] == [["Done."]] * 50
    assert fake.calls["edit"] > 10
    assert fake.calls["limited"] <= 10


async def test_progress_gives_way_to_requests_that_the_pacer_cannot_see():
    async with FakeDiscord(speed=1000, validate=False) as fake, Bot(fake).connected() as bot:
        first, *asks = await crowd(bot, mention=False)
        await bot.channel.open(first.thread, first.text)
        ref = await bot.channel.post(first.thread, draft(bot), "k1")
        await asyncio.gather(*(bot.channel.open(heard.thread, heard.text) for heard in asks))
        calls = dict(bot.fake.calls)

        with pytest.raises(TryLater):
            await bot.channel.live.seen(first.thread, first.ref)
        with pytest.raises(TryLater):
            await bot.channel.live.update(ref, draft(bot, "So"))
        with pytest.raises(TryLater):
            await bot.channel.post(asks[0].thread, draft(bot), "k2")
        assert bot.fake.calls == calls


@on_discord
async def test_progress_gives_way_to_a_burst_of_mentions(bot):
    thread = await bot.thread()
    await crowd(bot)

    with pytest.raises(TryLater):
        await bot.channel.post(thread, draft(bot), "k1")


@on_discord
async def test_a_thread_that_two_ask_for_at_once_takes_one_request(bot):
    heard = await bot.ask()
    await asyncio.gather(*(bot.channel.open(heard.thread, heard.text) for _ in range(2)))

    assert bot.fake.calls["open"] == 1


async def test_a_bot_with_a_raised_limit_is_not_held_to_the_usual_one():
    async with FakeDiscord(speed=1000, validate=False) as fake, Bot(fake).connected() as bot:
        tops = [Thread(fake.key(fake.add_channel())) for _ in range(200)]
        started = time.monotonic()
        await asyncio.gather(*(bot.channel.post(top, Post("Hi."), top.place[8:]) for top in tops))

    assert time.monotonic() - started < 3, "200 requests at 50 a second take three"


def test_allowances_leave_most_of_the_global_limit_and_an_edit_in_each_channel():
    thread = Thread("discord:1", "2")
    live = DiscordChannel(DiscordSettings(servers={"1": "member"}), {"DISCORD_TOKEN": "unused"}).live
    shared = {
        allowance
        for call in (Call.SEEN, Call.DRAFT, Call.UPDATE)
        for allowance in set(live.allowances(call, thread)) & set(live.allowances(call, Thread("discord:3")))
    }
    edits, seconds = BUCKETS["edit"]

    assert sum(allowance.calls / allowance.seconds for allowance in shared) < GLOBAL[0] / 2
    assert any(
        each.calls < edits and each.seconds >= seconds for each in live.allowances(Call.UPDATE, thread)
    )


@on_discord
async def test_the_answer_is_not_held_up_by_the_updates_before_it_and_nothing_unfurls(bot):
    thread = await bot.thread()
    ref = await bot.channel.post(thread, draft(bot), "k1")
    most = min(each.calls for each in bot.channel.live.allowances(Call.UPDATE, thread) if each.seconds >= 5)
    for number in range(most):
        await bot.channel.live.update(ref, draft(bot, f"https://example.com/{number}"))
    await asyncio.wait_for(bot.channel.edit(ref, Post("https://example.com/done")), 2)

    assert (bot.posts(thread)[0].unfurls, bot.fake.calls["limited"]) == (False, 0)


@on_discord
@pytest.mark.parametrize("later", [0, 600])
async def test_the_next_process_finds_a_draft_by_its_button(bot, clock, later):
    thread, first, since = await bot.thread(), draft(bot, step="Working…"), time.time() - 1
    ref = await bot.channel.post(thread, first, "k1")
    await bot.channel.live.update(ref, draft(bot, "So far"))
    clock.ahead = later

    async with bot.restarted(now=clock):
        assert await bot.channel.find(thread, first, "k1", since) == ref


@on_discord
async def test_a_file_is_taken_up_to_the_limit_and_refused_past_it_or_when_gone(bot, tmp_path):
    thread, post = await bot.thread(), Post("Here.", file=File("big.bin", path=tmp_path / "big"))
    with pytest.raises(Refused, match="unreadable_file"):
        await bot.channel.post(thread, post, "k1")
    post.file.path.write_bytes(b"\xff" * bot.channel.upload_limit)
    await bot.channel.post(thread, post, "k2")
    post.file.path.write_bytes(b"\xff" * (bot.channel.upload_limit + 1))
    with pytest.raises(Refused, match="40005"):
        await bot.channel.post(thread, post, "k3")

    assert len(bot.posts(thread)) == 1


@on_discord
async def test_a_thread_that_a_full_server_archived_is_let_go_and_still_takes_an_answer(bot):
    thread = await bot.thread()
    for _ in range(ACTIVE_THREADS):
        bot.fake.add_thread(bot.place)
    await bot.ask("Seen them all?")
    assert thread not in await bot.channel.history.places()

    await bot.channel.open(thread, "What is new?")
    await bot.channel.post(thread, Post("Late."), "k1")
    assert [message.text for message in bot.posts(thread)] == ["Late."]
