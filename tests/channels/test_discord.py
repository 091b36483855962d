"""What only Discord does. `test_contract.py` has what every adapter does."""

import asyncio
import time

import pytest

from bot.channels.discord.channel import DiscordChannel
from bot.channels.discord.connection import IdentifyBudget
from bot.domain.channel import Deactivated, Refused, TryLater
from bot.domain.chat import Button, Changed, Click, Incoming, Post
from bot.domain.errors import SetupError
from bot.domain.people import Thread, Tier
from tests.channels.test_contract import BUTTONS, Bot, Recorder, running
from tests.fakes.discord import FakeDiscord
from tests.fakes.discord.things import READ_HISTORY, VIEW
from tests.fakes.platform import Break, Forbid, Limit, Lose

UP, DOWN = "discord up", "discord down"


@pytest.fixture
async def fake():
    async with FakeDiscord(speed=100) as fake:
        yield fake
        assert fake.violations == []


@pytest.fixture
async def bot(fake, clock):
    async with Bot(fake, now=clock).connected() as bot:
        yield bot


def long_after(bot, clock):
    clock.ahead, bot.fake.nonce_seconds = 600, 0
    return clock


@pytest.mark.parametrize("env", [{}, {"DISCORD_TOKEN": " "}, {"DISCORD_TOKEN": "Bot hunter2"}])
async def test_a_missing_or_mangled_token_is_named_and_not_shown(fake, env):
    with pytest.raises(SetupError, match="DISCORD_TOKEN") as error:
        fake.channel(env=env)
    assert "hunter2" not in str(error.value)


async def test_a_wrong_token_says_where_to_get_one(fake):
    with pytest.raises(SetupError, match="Reset Token"):
        await fake.channel(env={"DISCORD_TOKEN": "wrong"}).run(Recorder())


async def test_a_token_reset_while_running_stops_the_bot_and_drops_no_post(fake):
    bot = Bot(fake)
    with pytest.raises(SetupError, match="Reset Token"):
        async with bot.connected():
            thread = await bot.thread()
            fake.token = "another"
            with pytest.raises(TryLater):
                await bot.channel.post(thread, Post("Hello."), "k1")
            await fake.drop_socket()
            await bot.task


async def test_a_missing_intent_says_what_to_turn_on(fake):
    fake.message_content = False
    with pytest.raises(SetupError, match="turn on Message Content Intent"):
        await fake.channel().run(Recorder())
    assert fake.gateway.identifies == 1


async def test_a_wrong_api_url_is_named(fake):
    settings = fake.settings.model_copy(update={"api_url": fake.url})
    with pytest.raises(SetupError, match=r"discord\.api_url"):
        await DiscordChannel(settings, fake.env).run(Recorder())


async def test_a_listed_server_that_the_bot_is_not_in_is_named(fake, caplog):
    del fake.guilds[fake.guest_server]
    async with running(fake.channel(), sink := Recorder()):
        await sink.until(lambda: sink.states)
    assert f"not in Discord server {fake.guest_server}" in caplog.text


async def test_an_outage_at_start_is_ridden_out_and_an_early_post_waits(fake):
    bot = Bot(fake)
    fake.fail("login", Break())
    fake.fail("connect", Break(), Break())
    async with running(bot.channel, bot.sink):
        await bot.channel.post(Thread(fake.key(bot.place)), Post("Early."), "k1")

    assert [message.text for message in fake.posts(bot.place)] == ["Early."]
    assert (fake.calls["connect"], fake.gateway.identifies) == (3, 1)


async def test_a_resume_replays_the_gap_without_a_new_session(bot, fake):
    await fake.drop_socket(resumable=True)
    await bot.ask("said in the gap")
    await bot.sink.until(lambda: len(bot.sink.states) == 3)

    assert (bot.sink.states, fake.gateway.identifies) == ([UP, DOWN, UP], 1)


async def test_a_refused_resume_starts_a_new_session(bot, fake):
    fake.gateway.session = None
    await fake.drop_socket(resumable=True)
    await bot.sink.until(lambda: len(bot.sink.states) == 3)

    assert (bot.sink.states, fake.gateway.identifies) == ([UP, DOWN, UP], 2)


async def test_a_new_session_is_announced_before_its_first_event(fake):
    class Strict(Recorder):
        async def receive(self, event):
            self.states.append(event.text)
            await super().receive(event)

    bot = Bot(fake, Strict())
    async with running(bot.channel, bot.sink):
        await fake.until(lambda: fake.online)
        await bot.ask("at once")
        assert bot.sink.states == [UP, "at once"]


async def test_a_server_that_comes_back_from_an_outage_prompts_a_catch_up(bot, fake):
    fake.gateway.emit("GUILD_DELETE", {"id": fake.member_server, "unavailable": True})
    fake.gateway.emit("GUILD_CREATE", fake.guilds[fake.member_server].wire())
    await bot.ask()

    assert bot.sink.states == [UP, UP]


async def test_an_event_that_cannot_be_parsed_costs_only_itself(bot, fake):
    fake.gateway.emit("MESSAGE_CREATE", {})

    assert (await bot.ask("still there?")).mentions_bot
    assert fake.gateway.identifies == 1


def test_a_day_of_flapping_stays_under_the_identify_limit():
    budget, now, sessions = IdentifyBudget(), 0.0, 0
    while now < 24 * 3600:
        budget.spend(now)
        sessions += 1
        now += budget.wait(now)
    assert 900 < sessions < 1000


async def test_what_was_not_stored_is_not_acknowledged_and_stops_nothing(fake):
    class Full(Recorder):
        async def receive(self, event):
            await super().receive(event)
            raise OSError("disk full")

    async with Bot(fake, Full()).connected() as bot:
        thread = await bot.thread()
        await bot.channel.post(thread, Post("May I?", buttons=BUTTONS), "k1")
        pressing = asyncio.create_task(fake.click(bot.ann, bot.posts(thread)[0], "deny:1"))
        await bot.sink.until(lambda: bot.sink.of(Click))
        await bot.ask("And now?")
        await bot.channel.post(thread, Post("Still here."), "k2")
        pressing.cancel()

    assert fake.calls["ack"] == 0


async def test_a_mention_costs_no_request_until_it_is_answered(bot, fake):
    before, heard = dict(fake.calls), await bot.ask()
    await bot.channel.directory.speaker(heard.person, heard.thread.place)
    await bot.channel.directory.place(heard.thread.place)
    assert fake.calls == before

    for key in ("k1", "k2"):
        await bot.channel.open(heard.thread, heard.text)
        await bot.channel.post(heard.thread, Post(key), key)
    assert fake.calls == before | {"open": 1, "post": 2}


async def test_the_bots_role_and_a_reply_to_it_count_as_mentions(bot, fake):
    thread, bob = await bot.thread(), fake.add_person("Bob")
    await bot.channel.post(thread, Post("Nothing."), "k1")
    await fake.say(bot.ann, bot.place, f"<@&{fake.guilds[fake.member_server].bot_role}> by role")
    await fake.say(bot.ann, bot.place, "to the bot", thread.id, reply_to=bot.posts(thread)[0])
    bobs = await fake.say(bob, bot.place, "hm", thread.id)
    await fake.say(bot.ann, bot.place, "to Bob", thread.id, reply_to=bobs)

    heard = [await bot.sink.heard(text) for text in ("by role", "to the bot", "to Bob")]
    assert [(h.mentions_bot, h.addresses_other) for h in heard] == [(True, False)] * 2 + [(False, True)]


async def test_an_unlisted_server_is_not_served(bot, fake):
    place = fake.add_channel(server=fake.unlisted_server)
    message = await fake.say(bot.ann, place, "hello?", mention=True)
    await fake.change(message, "anyone?")
    await fake.change(message, None)
    heard = await bot.ask()

    assert bot.sink.events == [heard]
    assert Thread(fake.key(place)) not in await bot.channel.history.places()
    with pytest.raises(Refused):
        await bot.channel.directory.place(fake.key(place))


async def test_opening_a_thread_and_the_bots_own_changes_are_not_changes(bot):
    ref = await bot.channel.post(await bot.thread(), Post("Working."), "k1")
    await bot.channel.edit(ref, Post("Still working."))
    await bot.channel.edit(ref, None)
    await bot.ask("And now?")

    assert bot.sink.of(Changed) == []


@pytest.mark.parametrize(
    ("title", "name"),
    [(" \n", "Conversation"), ("<@12> a\nb", "a b"), ("x" + "😀" * 99, "x" + "😀" * 49)],
)
async def test_a_title_is_cut_to_fit_and_never_empty(bot, fake, title, name):
    thread = (await bot.ask()).thread
    await bot.channel.open(thread, title)

    assert fake.channels[thread.id].name == name


async def test_a_lost_answer_to_opening_leaves_one_thread(bot, fake):
    thread = (await bot.ask()).thread
    fake.fail("open", Lose())
    with pytest.raises(Exception, match=r"(?i)disconnected|reset"):
        await bot.channel.open(thread, "First")
    await bot.channel.open(thread, "Second")

    assert fake.channels[thread.id].name == "First"


async def test_archived_threads_of_every_kind_are_answered_after_a_restart(bot, fake):
    await fake.say(bot.ann, fake.add_channel(kind="forum"), "forum", mention=True)
    await fake.say(bot.ann, bot.place, "standalone", fake.add_thread(bot.place), mention=True)
    await fake.say(bot.ann, fake.add_thread(bot.place, [bot.ann]), "private", mention=True)
    threads = [(await bot.sink.heard(text)).thread for text in ("forum", "standalone", "private")]
    threads.append(await bot.thread())
    for thread in threads:
        fake.archive(thread.id)

    async with bot.restarted():
        for thread in threads:
            await bot.channel.open(thread, "Again")
            await bot.channel.post(thread, Post("Back."), f"k{thread.id}")
    assert [len(bot.posts(thread)) for thread in threads] == [1] * 4


async def test_opening_is_refused_where_no_thread_can_be_made(bot, fake):
    await fake.say(bot.ann, fake.add_channel(kind="voice"), "in voice", mention=True)
    voice, forbidden = await bot.sink.heard("in voice"), await bot.ask()
    fake.fail("open", Forbid())

    for heard, code in (voice, "50024"), (forbidden, "50001"):
        with pytest.raises(Refused, match=code):
            await bot.channel.open(heard.thread, "No")


async def test_a_long_wait_to_open_one_thread_is_kept_and_holds_up_no_other(bot, fake):
    slow, quick = (await bot.ask("slow")).thread, (await bot.ask("quick")).thread
    fake.fail("open", Limit(150))
    for _ in range(2):
        with pytest.raises(TryLater):
            await bot.channel.open(slow, "slow")
    await bot.channel.open(quick, "quick")

    assert (slow.id in fake.channels, quick.id in fake.channels, fake.calls["open"]) == (False, True, 2)


async def test_a_post_given_up_during_the_global_limit_blocks_no_other():
    # The limit's second lasts twenty, so that a slow machine reaches it too.
    async with FakeDiscord(speed=0.05, validate=False) as fake, Bot(fake).connected() as bot:
        tops = [Thread(fake.key(fake.add_channel())) for _ in range(60)]
        posts = [asyncio.create_task(bot.channel.post(top, Post("Hi."), top.place[8:])) for top in tops]
        await fake.until(lambda: fake.calls["limited"])
        await asyncio.wait(posts, timeout=0.1)
        for post in posts:
            post.cancel()
        await asyncio.wait(posts)
        fake.end_waits()
        await asyncio.wait_for(bot.channel.post(Thread(fake.key(bot.place)), Post("Later."), "k1"), 5)

        assert len(fake.posts(bot.place)) == 1


async def test_a_card_in_an_archived_thread_is_edited_unless_it_is_locked(bot, fake):
    thread = await bot.thread()
    ref = await bot.channel.post(thread, Post("May I?", buttons=BUTTONS), "k1")
    fake.archive(thread.id)
    await bot.channel.edit(ref, Post("Expired."))
    fake.archive(thread.id, locked=True)
    with pytest.raises(Refused, match="160005"):
        await bot.channel.edit(ref, Post("Too late."))

    assert [message.text for message in bot.posts(thread)] == ["Expired."]


async def test_the_largest_card_fits_and_no_link_unfurls(bot, fake):
    thread, owners = await bot.thread(), [fake.add_person(f"Owner{n}") for n in range(10)]
    text = "https://example.com/ ".ljust(700, "x")
    card = Post(text, verbatim="😀" * 500, buttons=BUTTONS, notify=tuple(map(fake.key, owners)))
    ref = await bot.channel.post(thread, card, "k1")
    [message] = bot.posts(thread)
    assert (message.pings, message.unfurls) == (set(owners), False)

    await bot.channel.edit(ref, Post("https://example.com/other"))
    assert not message.unfurls


async def test_a_click_on_an_older_process_card_is_acknowledged_once_even_if_answered_first(bot, fake):
    class Prompt(Recorder):
        async def receive(self, event):
            await bot.channel.whisper(event, "Too late.")
            await super().receive(event)

    thread = await bot.thread()
    await bot.channel.post(thread, Post("May I?", buttons=BUTTONS), "k1")
    fake.archive(thread.id)
    bot.task.cancel()
    await asyncio.wait([bot.task])
    bot.sink, bot.channel = Prompt(), fake.channel()
    async with bot.connected():
        assert await fake.click(bot.ann, bot.posts(thread)[0], "approve:1")
        [click] = await bot.sink.until(lambda: bot.sink.events)

    assert (click.thread, fake.whispers, fake.calls["ack"]) == (thread, {bot.ann: ["Too late."]}, 1)


async def test_find_goes_by_author_content_and_time_once_the_nonce_has_lapsed(bot, fake, clock):
    thread, post = await bot.thread(), Post(" Done.\n", buttons=BUTTONS)
    await bot.channel.post(thread, post, "earlier")
    since = time.time()
    await fake.say(bot.ann, bot.place, "Done.", thread.id)
    await bot.channel.post(thread, Post("Done.", buttons=(Button("Approve", "approve:2"),)), "other")

    async with bot.restarted(now=long_after(bot, clock)):
        assert await bot.channel.find(thread, post, "k1", since) is None
        ref = await bot.channel.post(thread, post, "k1")
        assert await bot.channel.find(thread, post, "k2", since) is None
        async with bot.restarted(now=clock):
            assert await bot.channel.find(thread, post, "k1", since) == ref


async def test_an_unsent_twin_is_still_sent_after_a_quick_restart(bot):
    thread, post, since = await bot.thread(), Post("Done."), time.time()
    await bot.channel.post(thread, post, "k1")

    async with bot.restarted():
        assert await bot.channel.find(thread, post, "k2", since) is None


async def test_find_refuses_without_history_and_finds_nothing_in_an_unopened_thread(bot, fake, clock):
    blind, unopened = Thread(fake.key(fake.add_channel(denied=READ_HISTORY))), (await bot.ask()).thread
    since = time.time()
    long_after(bot, clock)

    assert await bot.channel.find(unopened, Post("Hi."), "k1", since) is None
    with pytest.raises(Refused):
        await bot.channel.find(blind, Post("Hi."), "k1", since)


async def test_a_dm_has_the_highest_tier_among_listed_servers_for_a_few_minutes(bot, fake, clock):
    async def tier(user):
        return (await bot.channel.directory.speaker(fake.key(user), fake.key(fake.dm(user)))).tier

    gus, stranger = fake.add_person("Gus", guest=True), fake.add_person("Stranger", guest=True)
    fake.guilds[fake.guest_server].members.remove(stranger)
    assert [await tier(user) for user in (bot.ann, gus)] == [Tier.MEMBER, Tier.GUEST]
    with pytest.raises(Deactivated):
        await tier(stranger)

    fake.guilds[fake.member_server].members.remove(bot.ann)
    assert await tier(bot.ann) == Tier.MEMBER
    clock.ahead = 300
    assert await tier(bot.ann) == Tier.GUEST


async def test_someone_removed_from_every_server_is_deactivated_within_minutes(bot, fake, clock):
    heard = await bot.ask()
    fake.guilds[fake.member_server].members.remove(bot.ann)
    clock.ahead = 200
    assert (await bot.channel.directory.speaker(heard.person, heard.thread.place)).tier == Tier.GUEST

    fake.guilds[fake.guest_server].members.remove(bot.ann)
    clock.ahead = 400
    with pytest.raises(Deactivated):
        await bot.channel.directory.speaker(heard.person, heard.thread.place)


async def test_a_members_tier_does_not_travel_to_the_guest_server(bot, fake):
    speaker = await bot.channel.directory.speaker(fake.key(bot.ann), fake.key(fake.add_channel(guests=True)))

    assert speaker.tier == Tier.GUEST


async def test_a_private_thread_is_a_place_that_only_its_members_read(bot, fake):
    private, bob = fake.add_thread(bot.place, [bot.ann]), fake.add_person("Bob")
    await fake.say(bot.ann, private, "secret", mention=True)
    heard = await bot.sink.heard("secret")

    assert heard.thread == Thread(fake.key(private), private)
    assert await bot.channel.directory.readers(heard.thread.place, [heard.person, fake.key(bob)]) == {
        heard.person
    }


async def test_whoever_may_not_read_a_channels_history_hears_only_what_is_new(bot, fake):
    bob = fake.add_person("Bob")
    place, people = fake.add_channel(no_history=[bob]), {fake.key(bot.ann), fake.key(bob)}
    await fake.say(bot.ann, place, "hello", mention=True)
    await bot.sink.heard("hello")

    assert await bot.channel.directory.readers(fake.key(place), people) == people
    assert await bot.channel.directory.readers(fake.key(place), people, past=True) == {fake.key(bot.ann)}


async def test_places_are_readable_channels_and_active_threads(bot, fake):
    for denied in (VIEW, READ_HISTORY):
        fake.add_thread(fake.add_channel(denied=denied))
    fake.archive(fake.add_thread(bot.place))
    active = await bot.thread()
    await bot.ask("And now?")

    assert set(await bot.channel.history.places()) == {Thread(fake.key(bot.place)), active}


async def test_catching_up_asks_only_where_something_is_new(bot, fake):
    quiet, archived = await bot.thread(), (await bot.ask("later archived")).thread
    after = time.time()
    await fake.say(bot.ann, bot.place, "missed", archived.id)
    fake.archive(archived.id)

    async with bot.restarted():
        assert [await bot.history(thread, after) for thread in (quiet, Thread(quiet.place))] == [[], []]
        assert fake.calls["history"] == 0
        assert [incoming.text for incoming in await bot.history(archived, after)] == ["missed"]
        assert bot.sink.of(Incoming) == []
