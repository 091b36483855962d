"""Slack's streams, its plain drafts, and the agent pane."""

import asyncio
import time
from collections import Counter

import pytest

from bot.delivery.pacer import Pacer
from bot.domain.channel import Call, Refused, TryLater
from bot.domain.chat import COMMAND, Button, Click, Draft, File, Post
from bot.domain.people import Thread, id_of
from tests.channels.test_contract import BUTTONS, Bot, send_surely
from tests.fakes.platform import Break, Limit, Lose
from tests.fakes.slack import FakeSlack
from tests.fakes.slack.rules import METHODS

STOP = (Button("Stop", "stop:1"),)


@pytest.fixture
def clock():
    return [time.time()]


@pytest.fixture
async def bot(request, clock):
    async with FakeSlack(**getattr(request, "param", {})) as slack:
        async with Bot(slack, now=lambda: clock[0]).connected() as bot:
            yield bot
        assert slack.violations == []


with_pane = pytest.mark.parametrize("bot", [{"agent_pane": True}], indirect=True, ids=["pane"])


def draft(bot, text="", step="", person=None):
    return Post(text, buttons=STOP, draft=Draft(bot.fake.key(person or bot.ann), step))


async def begin(bot, text="One ", **options):
    thread = await bot.thread()
    ref = await bot.channel.post(thread, draft(bot, text, **options), "k1")
    return thread, ref, bot.posts(thread)[0]


async def test_a_stream_gets_only_additions_and_ends_as_an_unstreamed_answer_would(bot):
    thread, ref, message = await begin(bot, "", step="Working…")
    assert (message.streaming, message.buttons) == (True, {"Stop": "stop:1"})
    for text, step in ("One ", ""), ("One ", ""), ("One two ", "Running search"), ("One two three", ""):
        assert await bot.channel.live.update(ref, draft(bot, text, step))
    assert await bot.channel.edit(ref, Post("One two three"))
    await bot.channel.post(thread, Post("One two three"), "k2")

    seen = [text for _, text in message.versions]
    assert seen[:4] == ["Working…", "One ", "One two \nRunning search", "One two three"]
    assert message.wire["blocks"] == bot.posts(thread)[1].wire["blocks"]
    assert [bot.fake.requested[f"chat.{m}"] for m in ("appendStream", "stopStream", "update")] == [3, 1, 1]


@pytest.mark.parametrize("final", [Post("Done."), None], ids=["edit", "delete"])
@pytest.mark.parametrize("left", ["by an earlier process", "closed by slack"])
async def test_any_stream_can_be_ended_and_leaves_no_doubt_about_later_posts(bot, left, final):
    thread, ref, _ = await begin(bot)
    channel = bot.channel if left == "closed by slack" else bot.fake.channel()
    if left == "closed by slack":
        bot.fake.close_streams()

    assert not await channel.live.update(ref, draft(bot, "One two "))
    assert await channel.edit(ref, final)
    assert [(m.text, m.buttons, m.streaming) for m in bot.posts(thread)] == [("Done.", {}, False)] * bool(
        final
    )
    assert await channel.find(thread, Post("Never sent."), "k2", 0) is None


async def test_a_stream_asks_for_a_new_draft_before_it_expires_or_takes_text_back(bot, clock):
    _, ref, message = await begin(bot)
    assert not await bot.channel.live.update(ref, draft(bot, "Another "))
    clock[0] += 200
    assert await bot.channel.live.update(ref, draft(bot, "One two "))
    clock[0] += 50

    assert not await bot.channel.live.update(ref, draft(bot, "One two three "))
    assert message.text == "One two "


@pytest.mark.parametrize(
    ("fault", "shown"), [(Lose(), "One two "), (Break(), "One ")], ids=["lost", "broken"]
)
async def test_nothing_is_appended_after_an_append_with_an_unknown_outcome(bot, fault, shown):
    _, ref, message = await begin(bot)
    bot.fake.fail("edit", fault)
    [error] = await asyncio.gather(
        bot.channel.live.update(ref, draft(bot, "One two ")), return_exceptions=True
    )

    assert isinstance(error, Exception) and not isinstance(error, TryLater | Refused)
    assert not await bot.channel.live.update(ref, draft(bot, "One two three "))
    assert message.text == shown


async def test_text_that_a_rate_limit_held_back_goes_with_the_next_append(bot):
    _, ref, message = await begin(bot)
    bot.fake.fail("edit", Limit(0))
    with pytest.raises(TryLater):
        await bot.channel.live.update(ref, draft(bot, "One two "))

    assert await bot.channel.live.update(ref, draft(bot, "One two three "))
    assert message.text == "One two three "


@pytest.mark.parametrize("loud", ["<!channel>", "@here", "<@U01>", "<!subteam^S01>"])
async def test_a_ping_cannot_be_put_together_from_two_appends(bot, loud):
    thread = await bot.thread()
    for cut in range(1, len(loud)):
        ref = await bot.channel.post(thread, draft(bot, f"Hi {loud[:cut]}", step=loud), f"k{cut}")
        await bot.channel.live.update(ref, draft(bot, f"Hi {loud} "))

    assert {(message.streaming, *message.pings) for message in bot.posts(thread)} == {(True,)}


async def test_a_stream_whose_start_was_lost_is_found_and_goes_on(bot):
    thread = await bot.thread()
    await bot.channel.post(thread, draft(bot, "One "), "k0")
    bot.fake.fail("post", Lose())
    ref = await send_surely(bot.channel, thread, draft(bot, "One "), "k1")

    assert await bot.channel.live.update(ref, draft(bot, "One two "))
    assert [(m.text, m.streaming) for m in bot.posts(thread)] == [("One ", True), ("One two ", True)]
    assert await bot.fake.channel().find(thread, draft(bot, "One "), "k1", 0) == ref


async def test_an_outsider_gets_a_stream(bot):
    _, _, message = await begin(bot, person=bot.fake.add_person("Oz", outsider=True))

    assert message.streaming


@pytest.mark.parametrize("why", ["refused", "limited", "unknown recipient"])
async def test_without_a_stream_the_draft_is_a_post_that_is_paced_as_edits(bot, why):
    bot.fake.streams = why != "refused"
    bot.fake.fail("post", *[Limit(60)] * (why == "limited"))
    thread, ref, message = await begin(bot, person="U0NOBODY" if why == "unknown recipient" else None)
    live, top = bot.channel.live, Thread(bot.fake.key(bot.fake.dm(bot.ann)))

    assert await live.update(ref, draft(bot, "Another ", "Running search"))
    assert (message.text, message.stream) == ("Another \nRunning search", None)
    assert set(live.allowances(Call.UPDATE, thread)) & set(live.allowances(Call.UPDATE, top))
    await bot.channel.edit(ref, Post("Done."))
    assert not set(live.allowances(Call.UPDATE, thread)) & set(live.allowances(Call.UPDATE, top))


async def test_progress_leaves_room_in_each_of_slacks_limits(bot):
    def per_minute(call, thread):
        one, other = (set(bot.channel.live.allowances(call, thread(name))) for name in "12")
        return min(shared.calls * 60 / shared.seconds for shared in one & other)

    def threaded(name):
        return Thread(f"slack:C{name}", name)

    def direct(name):
        return Thread(f"slack:D{name}")

    assert per_minute(Call.DRAFT, threaded) < METHODS["chat.stopStream"].per_minute
    assert per_minute(Call.UPDATE, threaded) < METHODS["chat.appendStream"].per_minute
    assert (
        per_minute(Call.DRAFT, direct) + per_minute(Call.UPDATE, direct) < METHODS["chat.update"].per_minute
    )
    assert per_minute(Call.SEEN, threaded) < METHODS["reactions.add"].per_minute


async def test_fifty_paced_threads_all_get_their_answer_and_meet_no_limit(bot):
    slack, live, pacer = bot.fake, bot.channel.live, Pacer()

    async def turn(number):
        place = slack.dm(slack.add_person("P")) if number % 4 == 0 else slack.add_channel()
        await slack.say(bot.ann, place, str(number), mention=True)
        heard = await bot.sink.heard(str(number))
        if pacer.take(live.allowances(Call.SEEN, heard.thread)):
            await live.seen(heard.thread, heard.ref)
        if pacer.take(live.allowances(Call.DRAFT, heard.thread), lease=True):
            ref = await bot.channel.post(heard.thread, draft(bot, step="Working…"), f"d{number}")
            for words in range(1, 20):
                if pacer.take(live.allowances(Call.UPDATE, heard.thread)):
                    assert await live.update(ref, draft(bot, "word " * words))
            assert await bot.channel.edit(ref, Post("Done."))
        else:
            await bot.channel.post(heard.thread, Post("Done."), f"k{number}")
        return tuple(message.text for message in bot.posts(heard.thread))

    assert Counter(await asyncio.gather(*map(turn, range(50)))) == {("Done.",): 50}
    assert slack.requested["chat.startStream"] and slack.requested["chat.appendStream"]
    assert slack.rate_limited == 0


async def test_a_file_that_is_empty_or_gone_is_refused(bot, tmp_path):
    thread = await bot.thread()
    for file in File("empty.txt"), File("gone.png", path=tmp_path / "gone.png"):
        with pytest.raises(Refused):
            await bot.channel.post(thread, Post("Here.", file=file), "k1")

    assert bot.posts(thread) == []


# The agent pane


async def status(bot, thread, wanted):
    await bot.fake.until(lambda: bot.fake.statuses.get((id_of(thread.place), thread.id)) == wanted)


@with_pane
@pytest.mark.parametrize("ending", ["answer", "card", "lost answer", "plain draft"])
async def test_the_status_lasts_from_seen_until_the_answer_or_card(bot, clock, ending):
    heard, bot.fake.streams = await bot.ask(), False
    clock[0] += 3600
    await bot.channel.live.seen(heard.thread, heard.ref)
    await status(bot, heard.thread, "processing")
    if ending == "plain draft":
        await bot.channel.edit(await bot.channel.post(heard.thread, draft(bot), "k1"), Post("Done."))
    else:
        bot.fake.fail("post", *[Lose()] * (ending == "lost answer"))
        await send_surely(
            bot.channel, heard.thread, Post("Done.", buttons=BUTTONS * (ending == "card")), "k1"
        )

    await status(bot, heard.thread, "active")
    assert bot.fake.calls["status"] == 2


@with_pane
async def test_a_slow_status_neither_delays_nor_outlasts_the_answer(bot):
    heard = await bot.ask()
    bot.fake.fail("status", Limit(0.3))
    await bot.channel.live.seen(heard.thread, heard.ref)
    await bot.channel.post(heard.thread, Post("Done."), "k1")
    await bot.fake.until(lambda: bot.fake.calls["status"] == 3)

    await status(bot, heard.thread, "active")


@with_pane
async def test_the_next_process_clears_the_status_with_its_answer(bot):
    heard = await bot.ask()
    await bot.channel.live.seen(heard.thread, heard.ref)
    await status(bot, heard.thread, "processing")
    await bot.fake.channel().post(heard.thread, Post("Done."), "k1")

    await status(bot, heard.thread, "active")


@with_pane
async def test_the_panes_stop_button_is_the_stop_command_in_that_thread(bot):
    thread, ref, _ = await begin(bot)
    await status(bot, thread, "processing")
    await bot.fake.stop_session(bot.ann, bot.place, thread.id)
    [click] = await bot.sink.until(lambda: bot.sink.of(Click))

    assert click == Click(click.id, thread, bot.fake.key(bot.ann), COMMAND, "stop")
    await status(bot, thread, "active")
    assert not await bot.channel.live.update(ref, draft(bot, "One two "))
    assert await bot.channel.edit(ref, None)


@with_pane
async def test_in_the_pane_each_dm_opens_a_thread(bot):
    message = await bot.fake.say(bot.ann, bot.fake.dm(bot.ann), "psst")
    heard = await bot.sink.heard("psst")

    assert (heard.direct, heard.thread.id) == (True, message.id)
    assert await bot.history(Thread(heard.thread.place), 0) == [heard]
