"""What every adapter promises in `bot.domain.channel`, with a recording sink in place of the engine."""

import asyncio
import time
from contextlib import asynccontextmanager, suppress

import pytest

from bot.domain.channel import Refused, TryLater
from bot.domain.chat import Button, Changed, Click, File, Incoming, Post, Sign
from bot.domain.people import Thread, Tier, id_of
from tests.fakes.base import Watched
from tests.fakes.platform import Break, Forbid, Limit, Lose

everywhere = pytest.mark.parametrize("bot", ["slack", "discord", "terminal"], indirect=True)
networked = pytest.mark.parametrize("bot", ["slack", "discord"], indirect=True)

BUTTONS = (Button("Approve", "approve:1", "primary"), Button("Deny", "deny:1", "danger"))


class Recorder(Watched):
    def __init__(self):
        super().__init__()
        self.events = []
        self.states = []

    async def receive(self, event):
        self.events.append(event)
        self.changed()

    def connected(self, platform):
        self.states.append(f"{platform} up")
        self.changed()

    def disconnected(self, platform):
        if self.states[-1:] != [f"{platform} down"]:  # Saying it twice changes nothing.
            self.states.append(f"{platform} down")
        self.changed()

    def of(self, kind):
        """Without redeliveries."""
        return list(dict.fromkeys(event for event in self.events if isinstance(event, kind)))

    async def heard(self, text):
        return await self.until(lambda: next((e for e in self.of(Incoming) if e.text == text), None))

    def describe(self):
        return f"{self.events=}\n{self.states=}"


@asynccontextmanager
async def running(channel, sink):
    task = asyncio.create_task(channel.run(sink))
    try:
        yield task
    finally:
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task


class Bot:
    """An adapter, the platform that it is on, and Ann, who talks to it in one channel."""

    def __init__(self, fake, sink=None, **options):
        self.fake = fake
        self.ann = fake.add_person("Ann")
        self.place = fake.add_channel()
        self.sink = sink or Recorder()
        self.channel = fake.channel(**options)

    @asynccontextmanager
    async def connected(self):
        async with running(self.channel, self.sink) as self.task:
            await self.sink.until(lambda: self.sink.states)
            await self.fake.until(lambda: self.fake.online)
            yield self

    async def ask(self, text="What is new?"):
        await self.fake.say(self.ann, self.place, text, mention=True)
        return await self.sink.heard(text)

    async def thread(self):
        thread = (await self.ask()).thread
        await self.channel.open(thread, "What is new?")
        return thread

    def posts(self, thread):
        return self.fake.posts(id_of(thread.place), thread.id)

    @asynccontextmanager
    async def restarted(self, **options):
        self.task.cancel()
        await asyncio.wait([self.task])
        self.sink, self.channel = Recorder(), self.fake.channel(**options)
        async with self.connected():
            yield

    async def history(self, thread, after):
        return [incoming async for incoming in self.channel.history.since(thread, after)]


@everywhere
async def test_a_mention_arrives_with_its_speaker_and_without_the_mention(bot):
    heard = await bot.ask("is a < b && b > c?")

    assert (heard.person, heard.thread.place) == (bot.fake.key(bot.ann), bot.fake.key(bot.place))
    assert (heard.mentions_bot, heard.direct, heard.addresses_other) == (True, False, False)
    assert heard.sent_at == pytest.approx(time.time(), abs=10)
    assert bot.channel.platform == heard.thread.platform == bot.fake.name


@everywhere
async def test_messages_arrive_in_order(bot):
    for number in range(30):
        await bot.fake.say(bot.ann, bot.place, str(number), mention=True)
    await bot.sink.heard("29")

    assert [event.text for event in bot.sink.of(Incoming)] == [str(number) for number in range(30)]


@everywhere
async def test_the_sink_is_told_when_the_adapter_starts_and_stops(bot):
    bot.task.cancel()
    await asyncio.wait([bot.task])

    assert bot.task.cancelled()
    assert bot.sink.states == [f"{bot.fake.name} up", f"{bot.fake.name} down"]


@everywhere
async def test_a_post_lands_in_its_thread_and_is_not_heard_back(bot):
    thread = await bot.thread()
    await bot.channel.open(thread, "Opening twice is harmless")
    await bot.channel.post(thread, Post("Nothing much."), "k1")
    await bot.ask("And now?")

    assert [message.text for message in bot.posts(thread)] == ["Nothing much."]
    assert [event.text for event in bot.sink.of(Incoming)] == ["What is new?", "And now?"]


@everywhere
async def test_code_and_verbatim_text_read_as_written(bot):
    thread = await bot.thread()
    code, verbatim = "if a < b && c > d: @cache <div>", '{"to": "<!here> @everyone *x* _y_ &amp;"}'
    await bot.channel.post(thread, Post(f"```\n{code}\n```", verbatim=verbatim), "k1")

    [message] = bot.posts(thread)
    assert code in message.text
    assert verbatim in message.text
    assert message.pings == set()


@everywhere
async def test_only_notify_pings(bot):
    thread, bob = await bot.thread(), bot.fake.add_person("Bob")
    loud = f"@everyone @here @channel <!channel> <!here|here> <!subteam^S01> <@{bob}> `<@{bob}>`"
    ref = await bot.channel.post(thread, Post(loud, notify=(bot.fake.key(bot.ann),)), "k1")
    [message] = bot.posts(thread)
    assert message.pings == {bot.ann}

    await bot.channel.edit(ref, Post(f"Edited: {loud}"))
    assert message.pings <= {bot.ann}


@everywhere
async def test_a_file_comes_whole_with_its_post(bot):
    thread, file = await bot.thread(), File("arguments.json", "é" * 20_000)
    await bot.channel.post(thread, Post("See the file.", file=file), "k1")

    assert [message.files for message in bot.posts(thread) if message.files] == [{file.name: file.text}]
    assert bot.posts(thread)[-1].text.startswith("See the file.")


@everywhere
async def test_a_click_names_its_person_thread_and_button(bot):
    thread, bob = await bot.thread(), bot.fake.add_person("Bob")
    await bot.channel.post(thread, Post("May I?", buttons=BUTTONS), "k1")
    [card] = bot.posts(thread)
    for _ in range(2):
        await bot.fake.click(bob, card, card.buttons["Deny"])
    await bot.sink.until(lambda: len(bot.sink.of(Click)) == 2)

    assert {(c.thread, c.person, c.value) for c in bot.sink.of(Click)} == {
        (thread, bot.fake.key(bob), "deny:1")
    }


@everywhere
async def test_a_whisper_reaches_only_the_person_who_clicked(bot):
    thread = await bot.thread()
    await bot.channel.post(thread, Post("May I?", buttons=BUTTONS), "k1")
    [card] = bot.posts(thread)
    await bot.fake.click(bot.ann, card, card.buttons["Approve"])
    [click] = await bot.sink.until(lambda: bot.sink.of(Click))
    await bot.channel.whisper(click, "Only an owner can.")

    assert bot.fake.whispers == {bot.ann: ["Only an owner can."]}
    assert bot.posts(thread) == [card]


@everywhere
async def test_an_edit_replaces_text_and_buttons(bot):
    thread = await bot.thread()
    ref = await bot.channel.post(thread, Post("May I?", verbatim="x = 1", buttons=BUTTONS), "k1")
    await bot.channel.edit(ref, Post("Approved."))

    assert [(message.text, message.buttons) for message in bot.posts(thread)] == [("Approved.", {})]


@everywhere
async def test_an_edit_says_whether_the_post_was_still_there(bot):
    thread = await bot.thread()
    ref = await bot.channel.post(thread, Post("Working."), "k1")
    stood = [await bot.channel.edit(ref, post) for post in (Post("Done."), None, None, Post("Too late."))]

    assert stood == [True, True, False, False]
    assert bot.posts(thread) == []


@everywhere
async def test_the_signs_differ_and_may_be_repeated(bot):
    heard, bot.fake.speed = await bot.ask(), 100
    for sign in (*Sign, *Sign):
        await bot.channel.mark(heard.ref, sign)

    assert len(set(bot.fake.messages[0].reactions)) == len(Sign)


@everywhere
async def test_find_tells_equal_posts_apart_by_key(bot):
    thread, post, since = await bot.thread(), Post("Done."), time.time() - 1
    refs = [await bot.channel.post(thread, post, key) for key in ("k1", "k2")]

    assert [await bot.channel.find(thread, post, key, since) for key in ("k1", "k2")] == refs
    assert len(bot.posts(thread)) == 2


@everywhere
async def test_the_directory_gives_names_and_default_tiers(bot):
    key, gus = bot.fake.key, bot.fake.add_person("Gus", guest=True)
    visited = bot.place if bot.fake.name == "terminal" else bot.fake.add_channel(guests=True)
    ann = await bot.channel.directory.speaker(key(bot.ann), key(bot.place))
    guest = await bot.channel.directory.speaker(key(gus), key(visited))

    assert (ann.person, ann.name, ann.tier) == (key(bot.ann), "Ann", Tier.MEMBER)
    assert (guest.name, guest.tier) == ("Gus", Tier.GUEST)


@networked
async def test_replies_belong_to_the_thread_that_the_mention_opened(bot):
    thread, bob = await bot.thread(), bot.fake.add_person("Bob")
    await bot.fake.say(bot.ann, bot.place, "and more", thread=thread.id)
    await bot.fake.say(bot.ann, bot.place, f"<@{bob}> look", thread=thread.id)
    plain, aside = await bot.sink.heard("and more"), await bot.sink.heard(f"<@{bob}> look")

    assert thread.id == bot.fake.messages[0].id
    assert (plain.thread, plain.mentions_bot, plain.addresses_other) == (thread, False, False)
    assert (aside.thread, aside.addresses_other) == (thread, True)


@networked
async def test_a_dm_is_answered_at_its_top_level(bot):
    dm, directory = bot.fake.dm(bot.ann), bot.channel.directory
    await bot.fake.say(bot.ann, dm, "psst")
    heard = await bot.sink.heard("psst")
    await bot.channel.open(heard.thread, "psst")
    await bot.channel.post(heard.thread, Post("Yes?"), "k1")

    assert (heard.direct, heard.thread) == (True, Thread(bot.fake.key(dm)))
    assert [message.text for message in bot.fake.posts(dm)] == ["Yes?"]
    assert await directory.direct(heard.person) == heard.thread.place
    assert (await directory.place(heard.thread.place)).direct_with == heard.person


@networked
async def test_a_top_level_post_opens_a_thread_with_its_id(bot):
    top = Thread(bot.fake.key(bot.place))
    ref = await bot.channel.post(top, Post("The report."), "k1")
    await bot.channel.open(Thread(top.place, ref.id), "The report")
    await bot.fake.say(bot.ann, bot.place, "why?", thread=ref.id)

    assert (await bot.sink.heard("why?")).thread == Thread(top.place, ref.id)


@networked
async def test_a_redelivery_is_the_same_event(bot):
    heard = await bot.ask()
    await bot.fake.redeliver(bot.fake.messages[0])
    last = await bot.ask("And now?")

    assert bot.sink.of(Incoming) == [heard, last]


@networked
async def test_another_bot_is_heard_by_name_with_the_text_of_its_blocks(bot):
    await bot.fake.say(bot.fake.add_person("Robot"), bot.place, "disk 91% full", bot=True)
    alert, heard = await bot.sink.heard("disk 91% full"), await bot.ask()

    assert (bool(alert.bot), alert.mentions_bot, heard.bot) == (True, False, None)
    assert await bot.history(Thread(alert.thread.place), alert.sent_at - 1) == [alert, heard]


@networked
async def test_edits_and_deletions_are_changes_and_never_new_messages(bot):
    heard = await bot.ask()
    for text in ("a < b", None):
        await bot.fake.change(bot.fake.messages[0], text)
    await bot.sink.until(lambda: len(bot.sink.of(Changed)) == 2)

    assert bot.sink.of(Changed) == [Changed(bot.fake.name, heard.ref, text) for text in ("a < b", None)]
    assert bot.sink.of(Incoming) == [heard]


@networked
@pytest.mark.parametrize("unit", ["x", "😀", "<!here> "])
async def test_the_longest_text_that_fits_is_accepted(bot, unit):
    thread, low, high = await bot.thread(), 1, 50_000
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if bot.channel.fits(unit * middle) else (low, middle)
    await bot.channel.post(thread, Post(unit * low), "k1")

    assert 100 < low < 49_999
    assert len(bot.posts(thread)) == 1


async def send_surely(channel, thread, post, key):
    """As the outbox does: after an unknown outcome, look before sending again."""
    since = time.time() - 1
    try:
        return await channel.post(thread, post, key)
    except (TryLater, Refused):
        raise
    except Exception:  # noqa: BLE001 (any other exception means "unknown")
        return await channel.find(thread, post, key, since) or await channel.post(thread, post, key)


@networked
@pytest.mark.parametrize("fault", [Lose(), Break()], ids=repr)
async def test_a_post_with_an_unknown_outcome_ends_up_there_once(bot, fault):
    thread = await bot.thread()
    bot.fake.fail("post", fault)
    ref = await send_surely(bot.channel, thread, Post("Once.", file=File("a.txt", "a")), "k1")

    assert [message.id for message in bot.posts(thread) if "Once." in message.text] == [ref.id]
    assert [message.files for message in bot.posts(thread) if message.files] == [{"a.txt": "a"}]


@networked
async def test_the_next_process_does_not_repeat_a_post(bot):
    thread, post, since = await bot.thread(), Post("Once."), time.time() - 1
    ref = await bot.channel.post(thread, post, "k1")
    bot.task.cancel()
    await asyncio.wait([bot.task])

    async with running(successor := bot.fake.channel(), sink := Recorder()):
        await sink.until(lambda: sink.states)
        found = await successor.find(thread, post, "k1", since)
        assert (found or await successor.post(thread, post, "k1")) == ref
    assert len(bot.posts(thread)) == 1


@networked
async def test_a_long_retry_after_is_reported_kept_and_holds_up_no_other_place(bot):
    thread, elsewhere = await bot.thread(), Thread(bot.fake.key(bot.fake.dm(bot.ann)))
    bot.fake.fail("post", Limit(150))
    for _ in range(2):
        with pytest.raises(TryLater) as later:
            await bot.channel.post(thread, Post("Wait."), "k1")
        assert 140 < later.value.seconds <= 151
    await bot.channel.post(elsewhere, Post("Go."), "k2")

    assert bot.fake.calls["post"] == 2
    assert (len(bot.posts(thread)), len(bot.posts(elsewhere))) == (0, 1)


@networked
async def test_a_permanent_failure_is_a_refusal(bot):
    thread = await bot.thread()
    bot.fake.fail("post", Forbid())

    with pytest.raises(Refused):
        await bot.channel.post(thread, Post("Hello?"), "k1")
    assert bot.posts(thread) == []


@networked
async def test_clearance_falls_where_guests_can_read(bot):
    places = (bot.place, bot.fake.add_channel(guests=True))
    found = [await bot.channel.directory.place(bot.fake.key(place)) for place in places]

    assert [(place.clearance, place.direct_with) for place in found] == [
        (Tier.MEMBER, None),
        (Tier.GUEST, None),
    ]


@networked
async def test_only_its_members_read_a_private_channel(bot):
    key, bob = bot.fake.key, bot.fake.add_person("Bob")
    private, people = bot.fake.add_channel(members=[bob]), {key(bot.ann), key(bob)}
    await bot.ask()

    assert await bot.channel.directory.readers(key(private), people) == {key(bob)}
    assert await bot.channel.directory.readers(key(bot.place), people) == people


@networked
async def test_history_gives_what_arrived_live_with_replies_under_their_message(bot):
    before = await bot.ask("too old")
    first, second = await bot.ask("first"), await bot.ask("second")
    await bot.fake.say(bot.ann, bot.place, "a < b", thread=first.thread.id)
    reply = await bot.sink.heard("a < b")
    await bot.channel.post(first.thread, Post("Not a person."), "k1")
    top = Thread(bot.fake.key(bot.place))

    assert top in await bot.channel.history.places()
    assert await bot.history(top, before.sent_at) == [first, reply, second]
    assert await bot.history(first.thread, second.sent_at) == [reply]
    assert await bot.history(first.thread, reply.sent_at) == []


@networked
async def test_history_is_paged_and_waits_out_a_rate_limit(bot):
    dm, start = bot.fake.dm(bot.ann), time.time() - 1000
    bot.fake.speed = 100
    for number in range(450):
        await bot.fake.say(bot.ann, dm, str(number), at=start + number)
    bot.fake.fail("history", Limit(0.05))

    found = await bot.history(Thread(bot.fake.key(dm)), start + 9.5)

    assert [incoming.text for incoming in found] == [str(number) for number in range(10, 450)]


@networked
@pytest.mark.parametrize("silently", [False, True])
async def test_a_dead_socket_is_reported_and_replaced_once(bot, silently):
    up, down = f"{bot.fake.name} up", f"{bot.fake.name} down"
    if silently:
        bot.fake.go_silent()
    else:
        await bot.fake.drop_socket()
    await bot.sink.until(lambda: len(bot.sink.states) == 3)
    await bot.fake.until(lambda: bot.fake.online)
    await bot.ask()

    assert bot.sink.states == [up, down, up]
    assert bot.fake.calls["connect"] == 2
