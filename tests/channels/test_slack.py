"""What only Slack does. `test_contract.py` has what every adapter does."""

import asyncio
import json
import logging
import re
import time
from pathlib import Path

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.channels.slack import render
from bot.channels.slack.channel import SlackChannel
from bot.channels.slack.manifest import SCOPES, manifest
from bot.config.settings import SlackSettings
from bot.domain.channel import Deactivated, Refused, TryLater
from bot.domain.chat import Changed, Click, File, Incoming, Post
from bot.domain.errors import SetupError
from bot.domain.people import Thread, Tier
from tests.channels.test_contract import BUTTONS, Bot, Recorder, send_surely
from tests.fakes.platform import Break, Forbid, Limit, Lose
from tests.fakes.slack import FakeSlack, content
from tests.fakes.slack.rules import KINDS, METHODS
from tests.needs import SPECS, need

ROOT = Path(__file__).parents[2]


@pytest.fixture
async def slack():
    async with FakeSlack() as slack:
        yield slack
        assert slack.violations == []


@pytest.fixture
async def bot(slack):
    async with Bot(slack).connected() as bot:
        yield bot


async def settled(slack):
    await slack.until(lambda: not slack.unacked)


async def clearance(bot, place):
    await settled(bot.fake)
    return (await bot.channel.directory.place(bot.fake.key(place))).clearance


async def tier(bot, user):
    await settled(bot.fake)
    return (await bot.channel.directory.speaker(bot.fake.key(user), bot.fake.key(bot.place))).tier


def spec(name):
    need((SPECS / name).exists(), name)
    return json.loads((SPECS / name).read_text())


# Set-up


@pytest.mark.parametrize("agent_pane", [False, True])
@pytest.mark.parametrize("url", [None, "https://bot.example.com/slack"])
def test_every_manifest_is_valid(agent_pane, url):
    made = manifest(name="Our Team's Very Own Helpful Agent, Esq.", agent_pane=agent_pane, url=url)
    jsonschema.validate(made, spec("slack-manifest.schema.json"))

    assert made["settings"]["socket_mode_enabled"] is (url is None)
    assert json.dumps(made).count("bot.example.com") == (3 if url else 0)
    assert ("agent_view" in made["features"]) is agent_pane


def test_the_manifest_file_is_the_default_manifest():
    assert json.loads((ROOT / "config/slack-manifest.json").read_text()) == manifest()


def test_the_manifest_has_the_scopes_of_the_methods_that_we_call_and_no_more():
    source = "".join(path.read_text() for path in (ROOT / "bot/channels/slack").glob("*.py"))
    called = set(re.findall(r'"((?:[a-z]+\.)+[a-zA-Z]+)"', source)) | {"files.completeUploadExternal"}
    needed = {METHODS[method].scope.replace("*", kind) for method in called for kind in KINDS.values()}
    for_events = {"app_mentions:read", "commands"}

    assert set(manifest()["oauth_config"]["scopes"]["bot"]) == SCOPES == needed - {""} | for_events
    assert set(manifest(agent_pane=True)["oauth_config"]["scopes"]["bot"]) == SCOPES | {"assistant:write"}


def test_the_fake_has_slacks_rate_tiers():
    tiers = spec("slack-rate-limit-tiers.json")
    per_minute = {"Tier1": 1, "Tier2": 20, "Tier3": 50, "Tier4": 100}
    expected = {name: per_minute[tiers[name]] for name in METHODS if tiers.get(name) in per_minute}

    assert {name: METHODS[name].per_minute for name in expected} == expected


@pytest.mark.parametrize(
    ("env", "complaint"),
    [
        ({}, "SLACK_BOT_TOKEN is not set"),
        ({"SLACK_BOT_TOKEN": "xoxb-secret"}, "SLACK_APP_TOKEN is not set"),
        ({"SLACK_BOT_TOKEN": "xapp-secret"}, "SLACK_BOT_TOKEN does not start with xoxb-"),
        ({"SLACK_BOT_TOKEN": "xoxb-sec\nret"}, "SLACK_BOT_TOKEN holds a line break"),
        ({"SLACK_BOT_TOKEN": "xoxb-secret", "SLACK_APP_TOKEN": "xoxb-secret"}, "does not start with xapp-"),
    ],
)
def test_a_missing_or_misplaced_token_is_named_but_not_shown(env, complaint):
    with pytest.raises(SetupError, match=complaint) as error:
        SlackChannel(SlackSettings(api_url="http://127.0.0.1/api/"), env)
    assert "secret" not in str(error.value)


@pytest.mark.parametrize(
    ("setting", "value", "complaint"),
    [
        ("bot_token", "xoxb-new", r"SLACK_BOT_TOKEN was rejected by Slack \(invalid_auth\)"),
        ("app_token", "xapp-new", r"SLACK_APP_TOKEN was rejected by Slack \(invalid_auth\)"),
        ("app_scopes", set(), "SLACK_APP_TOKEN.*missing_scope.*connections:write"),
        ("scopes", SCOPES - {"im:write", "users:read"}, "scopes: im:write, users:read.*reinstall"),
    ],
)
async def test_a_bad_token_or_missing_scope_says_what_to_change(slack, setting, value, complaint):
    channel, sink = slack.channel(), Recorder()
    setattr(slack, setting, value)

    with pytest.raises(SetupError, match=complaint):
        await channel.run(sink)
    assert sink.states == []


async def test_turning_socket_mode_off_ends_the_run(slack):
    async def turn_off():
        await slack.until(lambda: slack.online)
        await slack.disconnect("link_disabled")

    with pytest.raises(SetupError, match="Socket Mode is off"):
        await asyncio.gather(slack.channel().run(Recorder()), turn_off())


async def test_a_revoked_token_postpones_a_post_instead_of_losing_it(bot):
    thread = await bot.thread()
    bot.fake.bot_token = "xoxb-new"

    with pytest.raises(TryLater):
        await bot.channel.post(thread, Post("Still wanted."), "k1")


# The socket


async def test_failures_to_connect_are_ridden_out_and_log_no_secret(slack, caplog):
    caplog.set_level(logging.DEBUG, "bot")
    slack.fail("identify", Lose())
    slack.fail("connect", Break(), Limit(0.3), Lose())

    async with Bot(slack).connected() as bot:
        await bot.ask()

    assert slack.calls["connect"] == 4
    assert "Cannot connect to Slack" in caplog.text
    assert not re.search("xoxb-|xapp-|ticket", caplog.text)


async def test_a_quiet_workspace_keeps_its_socket(slack):
    slack.ping_seconds = 0.3
    async with Bot(slack).connected() as bot:
        await slack.until(lambda: slack.pings_answered > 5)

        assert (bot.sink.states, slack.calls["connect"]) == (["slack up"], 1)


async def test_a_refresh_is_reported_as_a_gap(bot):
    await bot.fake.disconnect("refresh_requested")
    await bot.sink.until(lambda: len(bot.sink.states) == 3)
    await bot.ask()

    assert bot.sink.states == ["slack up", "slack down", "slack up"]


async def test_a_connection_that_is_cut_without_a_goodbye_is_replaced(slack):
    slack.ping_seconds = 0.3
    async with Bot(slack).connected() as bot:
        slack.cut_socket()
        await bot.sink.until(lambda: len(bot.sink.states) == 3)
        await bot.ask()

        assert slack.calls["connect"] == 2


async def test_stopping_leaves_no_task_behind(slack):
    async with Bot(slack).connected() as bot:
        await bot.ask()
        await settled(slack)
    await slack.until(lambda: not slack.online)

    coroutines = {task.get_coro().__qualname__ for task in asyncio.all_tasks()}
    assert not [name for name in coroutines if "SocketModeClient" in name or "Connection." in name]


class SlowStore(Recorder):
    def __init__(self):
        super().__init__()
        self.stored = asyncio.Event()

    async def receive(self, event):
        await super().receive(event)
        await self.stored.wait()


class FullDisk(Recorder):
    async def receive(self, event):
        await super().receive(event)
        raise OSError("disk full")


async def test_events_are_acknowledged_only_once_stored_and_do_not_wait_for_each_other(slack):
    async with Bot(slack, SlowStore()).connected() as bot:
        await bot.ask()
        await slack.emit({"type": "reaction_added"}, "app_mention")
        await slack.until(lambda: len(slack.unacked) == 2)
        assert {e["payload"]["event"]["type"] for e in slack.unacked.values()} == {"message", "app_mention"}

        bot.sink.stored.set()
        await settled(slack)


async def test_what_was_not_stored_is_not_acknowledged(slack):
    async with Bot(slack, FullDisk()).connected() as bot:
        await bot.channel.post(await bot.thread(), Post("May I?", buttons=BUTTONS), "k1")
        click = asyncio.create_task(slack.click(bot.ann, slack.messages[-1], "deny:1"))
        await bot.sink.until(lambda: bot.sink.of(Click))
        await slack.emit({"type": "reaction_added"}, "app_mention")
        await slack.until(lambda: len(slack.unacked) == 3)

    assert await click is False
    assert len(slack.unacked) == 3


async def test_everything_else_is_acknowledged_and_ignored(bot):
    slack = bot.fake
    ref = await bot.channel.post(Thread(slack.key(bot.place)), Post("Mine."), "k1")
    await bot.channel.edit(ref, Post("Still mine."))
    await bot.channel.edit(ref, None)
    await slack.say(bot.ann, bot.place, "has joined", subtype="channel_join")
    await slack.emit({"type": "app_home_opened", "user": bot.ann, "channel": "D1", "tab": "messages"})
    await slack.sockets.send(slack.sockets.envelope("interactive", {"type": "shortcut", "callback_id": "x"}))
    await settled(slack)

    assert bot.sink.events == []


# Incoming messages


@pytest.mark.parametrize("subtype", ["file_share", "thread_broadcast", "me_message"])
async def test_subtypes_that_people_write_are_heard(bot, subtype):
    await bot.fake.say(bot.ann, bot.place, "look", subtype=subtype)

    assert (await bot.sink.heard("look")).person == bot.fake.key(bot.ann)


@pytest.mark.parametrize(
    ("sent", "typed"),
    [
        ("&amp;lt; is how to write &lt;", "&lt; is how to write <"),
        ("<https://example.com/?a=1&amp;b=2>", "https://example.com/?a=1&b=2"),
        (
            "<http://example.com|example.com> <mailto:a@example.com|a@example.com>",
            "example.com a@example.com",
        ),
        ("<https://example.com|the docs>", "[the docs](https://example.com)"),
        ("&lt;@U0THREADHND&gt; is no mention", "<@U0THREADHND> is no mention"),
    ],
)
async def test_text_arrives_as_it_was_typed(bot, sent, typed):
    await bot.fake.announce(bot.fake.record(bot.place, "", bot.ann, typed, {"text": sent}))

    assert not (await bot.sink.heard(typed)).mentions_bot


async def test_a_thread_in_a_dm_is_its_own_conversation_live_and_in_history(bot):
    dm = bot.fake.dm(bot.ann)
    parent = await bot.fake.say(bot.ann, dm, "top")
    await bot.fake.say(bot.ann, dm, "under", thread=parent.id)
    live = [await bot.sink.heard(text) for text in ("top", "under")]
    top = Thread(bot.fake.key(dm))

    assert [(e.thread, e.direct) for e in live] == [(top, True), (Thread(top.place, parent.id), True)]
    assert await bot.history(top, 0) == live


async def test_a_group_dm_is_like_a_channel(bot):
    group = bot.fake.add_group_dm([bot.ann, bot.fake.add_person("Bob")])
    message = await bot.fake.say(bot.ann, group, "hello", mention=True)
    heard = await bot.sink.heard("hello")

    assert (heard.direct, heard.thread.id) == (False, message.id)
    assert await clearance(bot, group) is Tier.MEMBER


async def test_a_link_preview_is_no_edit_and_a_tombstone_is_a_deletion(bot):
    heard, [message] = await bot.ask(), bot.fake.messages
    before = dict(message.wire)
    await bot.fake.announce_change(message, before)
    message.wire.update(subtype="tombstone", text="This message was deleted.", user="USLACKBOT")
    await bot.fake.announce_change(message, before)
    await settled(bot.fake)

    assert bot.sink.of(Changed) == [Changed("slack", heard.ref, None)]
    assert bot.sink.of(Incoming) == [heard]


# Posts

PIECES = [*"<>@!`\\&*_ \n|", "here", "channel", "everyone", "subteam^S1", "U01", "<!", "<@", "&lt;", "x" * 70]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(PIECES), min_size=1).map("".join))
def test_no_text_pings_and_all_of_it_stays_readable(text):
    shown = content.show(render.content(Post(f".{text}", verbatim=text)))

    assert shown.pings == set()
    assert [shown.lines[0].replace("\u200b", ""), shown.lines[1]] == [f".{text}", text]


async def test_links_stay_whole_and_are_not_unfurled(bot):
    thread, text = await bot.thread(), "https://example.com/?a=1&b=2, ann@here.example, <!DOCTYPE html>"
    await bot.channel.post(thread, Post(text), "k1")

    assert [(message.text, message.unfurls) for message in bot.posts(thread)] == [(text, False)]


def test_headings_count_against_the_block_limit_but_comments_in_code_do_not():
    lines = "# Step\ntext\n" * 30

    assert (render.fits(lines), render.fits(f"```\n{lines}```")) == (False, True)


async def test_posts_past_a_channels_burst_are_postponed_without_asking_again(bot):
    thread, postponed = await bot.thread(), 0
    for number in range(12):
        try:
            await bot.channel.post(thread, Post("Hello."), f"k{number}")
        except TryLater:
            postponed += 1

    assert len(bot.posts(thread)) + postponed == 12
    assert bot.fake.rate_limited < postponed


async def test_a_limit_on_edits_holds_for_every_channel(bot):
    places = (bot.place, bot.fake.dm(bot.ann))
    refs = [await bot.channel.post(Thread(bot.fake.key(place)), Post("One."), "k1") for place in places]
    bot.fake.fail("edit", Limit(60))
    for ref in refs:
        with pytest.raises(TryLater):
            await bot.channel.edit(ref, Post("Two."))

    assert bot.fake.calls["edit"] == 1


async def test_a_file_is_not_uploaded_again_after_a_lost_answer(bot):
    thread = await bot.thread()
    bot.fake.fail("share", Lose())
    await send_surely(bot.channel, thread, Post("Card.", file=File("a.txt", "a")), "k1")

    assert [(m.files, m.text) for m in bot.posts(thread)] == [({"a.txt": "a"}, ""), ({}, "Card.")]


async def test_a_file_is_not_uploaded_again_after_a_restart_but_is_for_another_post(bot):
    thread, post = await bot.thread(), Post("Card.", file=File("a.txt", "a"))
    bot.fake.fail("post", Forbid())
    with pytest.raises(Refused):
        await bot.channel.post(thread, post, "k1")
    successor = bot.fake.channel()
    for key in ("k1", "k2"):
        await successor.post(thread, post, key)

    assert [bool(message.files) for message in bot.posts(thread)] == [True, False, True, False]


async def test_a_card_is_not_posted_without_its_file(bot):
    thread = await bot.thread()
    bot.fake.fail("upload", Forbid())

    with pytest.raises(Refused):
        await bot.channel.post(thread, Post("Card.", file=File("a.txt", "a")), "k1")
    assert bot.posts(thread) == []


async def test_find_pages_allows_for_a_fast_clock_and_trusts_only_the_bots_own_messages(bot):
    thread, post, bot.fake.page_size = await bot.thread(), Post("Done."), 2
    forged = {"event_type": "threadhand_post", "event_payload": {"key": "k2"}}
    for _ in range(5):
        await bot.fake.say(bot.ann, bot.place, "Done.", thread=thread.id, metadata=forged)
    ref = await bot.channel.post(thread, post, "k1")

    assert await bot.channel.find(thread, post, "k1", time.time() + 60) == ref
    assert await bot.channel.find(thread, post, "k2", 0) is None


async def test_without_metadata_find_goes_by_content_and_admits_doubt(bot):
    thread, since, bot.fake.keeps_metadata = await bot.thread(), time.time() - 1, False
    ref = await bot.channel.post(thread, Post("a < b"), "k1")

    assert await bot.channel.find(thread, Post("a < b"), "k1", since) == ref
    with pytest.raises(Refused):
        await bot.channel.find(thread, Post("Something else."), "k2", since)


# History


async def test_places_are_the_channels_and_dms_that_are_not_archived(bot):
    slack, bot.fake.page_size = bot.fake, 2
    places = [bot.place, slack.add_channel([bot.ann]), slack.dm(bot.ann), slack.add_group_dm([bot.ann])]
    slack.workspace.conversations[slack.add_channel()].archived = True

    assert await bot.channel.history.places() == [Thread(slack.key(place)) for place in places]


async def test_history_finds_a_new_mention_in_an_older_thread(bot):
    old = await bot.fake.say(bot.ann, bot.place, "last week", at=time.time() - 7 * 86400)
    await bot.fake.say(bot.ann, bot.place, "what of this?", thread=old.id, mention=True)

    found = await bot.history(Thread(bot.fake.key(bot.place)), time.time() - 60)

    assert found == [await bot.sink.heard("what of this?")]


async def test_a_long_catch_up_leaves_room_for_find(bot):
    thread, post = await bot.thread(), Post("Done.")
    ref = await bot.channel.post(thread, post, "k1")
    scans = [asyncio.create_task(bot.history(thread, 0)) for _ in range(100)]
    await bot.fake.until(lambda: bot.fake.calls["history"] >= 40)

    assert [await bot.channel.find(thread, post, "k1", 0) for _ in range(10)] == [ref] * 10
    assert (bot.fake.calls["history"], bot.fake.rate_limited) == (50, 0)
    for scan in scans:
        scan.cancel()


# People and places


async def test_outsiders_are_guests_and_the_deactivated_are_blocked(bot):
    outsider, colleague = (bot.fake.add_person(name, outsider=True) for name in ("Oz", "Cy"))
    await bot.fake.update_person(colleague, enterprise_user={"teams": ["T0ELSEWHERE", "T0FAKE00001"]})
    assert [await tier(bot, user) for user in (outsider, colleague, bot.ann)] == [
        Tier.GUEST,
        Tier.MEMBER,
        Tier.MEMBER,
    ]

    await bot.fake.update_person(bot.ann, deleted=True)
    with pytest.raises(Deactivated):
        await tier(bot, bot.ann)


async def test_look_ups_are_shared_and_last_a_few_minutes(slack):
    clock = [0]
    async with Bot(slack, now=lambda: clock[0]).connected() as bot:
        impatient, *others = (asyncio.create_task(tier(bot, bot.ann)) for _ in range(20))
        await slack.until(lambda: slack.calls["person"])
        impatient.cancel()
        assert set(await asyncio.gather(*others)) == {Tier.MEMBER}
        slack.workspace.users[bot.ann]["is_restricted"] = True
        assert (await tier(bot, bot.ann), slack.calls["person"]) == (Tier.MEMBER, 1)

        clock[0] += 301
        assert await tier(bot, bot.ann) is Tier.GUEST


async def test_a_look_up_waits_out_a_short_limit_but_not_a_long_one_and_forgets_failures(bot):
    bot.fake.fail("person", Forbid(), Limit(0.05))
    with pytest.raises(Refused):
        await tier(bot, bot.ann)
    assert await tier(bot, bot.ann) is Tier.MEMBER

    bot.fake.fail("person", Limit(60))
    with pytest.raises(TryLater):
        await tier(bot, bot.fake.add_person("Bob"))


async def test_clearance_follows_who_joins_and_leaves(bot):
    gus = bot.fake.add_person("Gus", guest=True)
    assert await clearance(bot, bot.place) is Tier.MEMBER
    await bot.fake.join(gus, bot.place)
    assert await clearance(bot, bot.place) is Tier.GUEST
    await bot.fake.leave(gus, bot.place)
    assert await clearance(bot, bot.place) is Tier.MEMBER
    await bot.fake.share(bot.place)
    assert await clearance(bot, bot.place) is Tier.GUEST


async def test_a_guest_who_joined_during_a_gap_is_noticed(bot):
    assert await clearance(bot, bot.place) is Tier.MEMBER
    await bot.fake.drop_socket()
    await bot.fake.join(bot.fake.add_person("Gus", guest=True), bot.place)
    await bot.sink.until(lambda: len(bot.sink.states) == 3)

    assert await clearance(bot, bot.place) is Tier.GUEST


async def test_a_channel_whose_readers_are_unknown_is_for_guests(bot):
    bot.fake.fail("members", Forbid())

    assert await clearance(bot, bot.place) is Tier.GUEST


async def test_a_channel_of_two_thousand_takes_a_handful_of_calls(bot):
    slack = bot.fake
    people = [slack.add_person(f"P{number}") for number in range(2000)]
    assert await clearance(bot, bot.place) is Tier.MEMBER
    assert (slack.calls["members"], slack.calls["people"], slack.calls["person"]) == (3, 3, 0)

    await slack.join(slack.add_person("Newcomer"), bot.place)
    assert await clearance(bot, bot.place) is Tier.MEMBER
    await slack.update_person(people[1500], is_restricted=True)
    await slack.join(people[1500], bot.place)
    assert await clearance(bot, bot.place) is Tier.GUEST
    assert (slack.calls["people"], slack.calls["person"], slack.rate_limited) == (3, 2, 0)
