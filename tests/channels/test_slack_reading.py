"""What Slack's messages hold besides text: files, forwards, other bots' blocks, names and groups."""

import pytest
from aiohttp import web

from bot.channels.slack.api import Api
from bot.domain.channel import NoDownload, Refused, TryLater, Unavailable
from bot.domain.chat import Attachment, Changed, Post
from tests.channels.test_contract import Bot
from tests.fakes.base import Server
from tests.fakes.platform import SIGN_IN, Break, Forbid, Limit
from tests.fakes.slack import FakeSlack


@pytest.fixture
def clock():
    return [0]


@pytest.fixture
async def bot(clock):
    async with FakeSlack() as slack:
        async with Bot(slack, now=lambda: clock[0]).connected() as bot:
            yield bot
        assert slack.violations == []


async def arrived(bot, message):
    return await bot.sink.until(lambda: next((e for e in bot.sink.events if e.ref.id == message.id), None))


async def shared(bot, name="a.txt", body=b"a"):
    heard = await arrived(bot, await bot.fake.say(bot.ann, bot.place, "", files={name: body}))
    return heard, bot.fake.files.info[heard.attachments[0].id]


async def content(channel, heard):
    try:
        return b"".join([chunk async for chunk in channel.history.download(heard.ref, heard.attachments[0])])
    except NoDownload as failure:
        return failure.why


# Files


async def test_a_slack_connect_stub_downloads_in_a_later_process(bot):
    await bot.fake.share(bot.place)
    heard, info = await shared(bot, "a.bin", bytes(range(256)) * 1000)

    assert heard.attachments == (Attachment(info["id"], info["id"], 0),)
    assert await content(bot.fake.channel(), heard) == bytes(range(256)) * 1000


@pytest.mark.parametrize(("body", "outcome"), [(b"<html>", b"<html>"), (SIGN_IN, Unavailable.SIGN_IN)])
async def test_an_uploaded_page_is_told_from_the_sign_in_page(bot, body, outcome):
    heard, _ = await shared(bot, "page.html", body)

    assert await content(bot.channel, heard) == outcome


@pytest.mark.parametrize(
    ("fields", "why"),
    [
        ({"mode": "tombstone"}, Unavailable.GONE),
        ({"mode": "external", "is_external": True}, Unavailable.ELSEWHERE),
        ({"file_access": "access_denied"}, Unavailable.SIGN_IN),
        (None, Unavailable.GONE),
    ],
)
async def test_a_file_without_content_says_why(bot, fields, why):
    heard, info = await shared(bot)
    info.update(fields) if fields else bot.fake.files.info.clear()

    assert (await content(bot.channel, heard), bot.fake.calls["download"]) == (why, 0)


async def test_a_failed_download_is_sorted_and_shows_no_token(bot):
    heard, _ = await shared(bot)
    bot.fake.fail("download", Forbid(), Limit(7), Break())

    assert await content(bot.channel, heard) is Unavailable.SIGN_IN
    with pytest.raises(TryLater, match="7 s"):
        await content(bot.channel, heard)
    with pytest.raises(ConnectionError) as error:
        await content(bot.channel, heard)
    assert "xoxb" not in repr(error.value)


async def test_no_other_server_is_asked_for_a_file_even_through_a_redirect(bot):
    other, asked = Server(), []

    async def record(request):
        asked.append(request)
        return web.Response()

    other.app.router.add_get("/", record)
    async with other:
        heard, info = await shared(bot, body=SIGN_IN)
        bot.fake.files.sign_in_url = f"{other.url}/"
        assert await content(bot.channel, heard) is Unavailable.SIGN_IN
        info["url_private_download"] = f"{other.url}/"
        assert await content(bot.channel, heard) is Unavailable.ELSEWHERE
    assert asked == []


def test_only_slacks_own_hosts_count_as_slack():
    api = Api("xoxb-1", "https://proxy.example/api/")
    ours = ["https://files.slack.com/a", "https://files.slack-gov.com/a", "https://proxy.example/a"]
    others = [
        "http://files.slack.com/a",
        "https://notslack.com/a",
        "https://slack.com.example/a",
        "https://slack.com@other.example/a",
        "https://other.example/.slack.com/",
        "https://proxy.example.other.example/a",
    ]

    assert [url for url in ours + others if api.is_slack(url)] == ours


# Forwards and bots


async def test_a_forward_brings_its_author_text_and_files(bot):
    file = bot.fake.files.add("log.txt", b"log")
    share = {"is_share": True, "author_name": "Bob", "text": "a &lt; b", "files": [file]}
    preview = {"title": "A link's preview", "text": "Not a forward"}
    heard = await arrived(bot, await bot.fake.say(bot.ann, bot.place, "why?", attachments=[share, preview]))

    assert (heard.text, heard.quoted) == ("why?", "Bob: a < b")
    assert await content(bot.channel, heard) == b"log"


def mrkdwn(text):
    return {"type": "mrkdwn", "text": text}


ALERT = {
    "subtype": "bot_message",
    "bot_id": "B0PAGER",
    "username": "Pager",
    "text": "Disk full",
    "blocks": [
        {"type": "header", "text": {"type": "plain_text", "text": "Disk full"}},
        {"type": "section", "text": mrkdwn("use &gt; 95%"), "fields": [mrkdwn("<https://a.example|db1>")]},
        {"type": "table", "rows": [[{"type": "raw_text", "text": cell} for cell in ("/var", "99")]]},
        {
            "type": "rich_text",
            "elements": [
                {
                    "type": "rich_text_section",
                    "elements": [{"type": "text", "text": "On call: "}, {"type": "user", "user_id": "U01"}],
                }
            ],
        },
        {"type": "actions", "elements": [{"type": "button", "text": {"type": "plain_text", "text": "Ack"}}]},
    ],
    "attachments": [
        {"title": "Details", "fields": [{"title": "Severity", "value": "P1"}], "fallback": "unused"},
        {"fallback": "A chart", "image_url": "https://a.example/chart.png"},
    ],
}


async def test_a_webhooks_alert_is_read_as_a_person_would_and_its_edits_follow(bot):
    message = bot.fake.record(bot.place, "", "B0PAGER", "", ALERT)
    del message.wire["user"]
    await bot.fake.announce(message)
    heard, before = await arrived(bot, message), dict(message.wire)
    message.wire.update(blocks=[], attachments=[{"text": "Resolved"}])
    await bot.fake.announce_change(message, before)

    assert (heard.bot, heard.person) == ("Pager", "slack:B0PAGER")
    assert heard.text.splitlines() == [
        *("Disk full", "use > 95%", "[db1](https://a.example)", "/var | 99", "On call: <@U01>"),
        *("Details", "Severity: P1", "A chart"),
    ]
    changes = await bot.sink.until(lambda: bot.sink.of(Changed))
    assert changes == [Changed("slack", heard.ref, "Disk full\nResolved")]


async def test_a_reminder_is_a_bots_post(bot):
    assert (await arrived(bot, await bot.fake.say("USLACKBOT", bot.place, "Stand up"))).bot == "Slackbot"


@pytest.mark.parametrize("direct", [False, True])
async def test_earlier_messages_come_from_the_end_of_a_long_thread(bot, direct):
    slack, bot.fake.page_size = bot.fake, 5
    place = slack.dm(bot.ann) if direct else bot.place
    opening = await arrived(bot, await slack.say(bot.ann, place, "opening"))
    said = [await slack.say(bot.ann, place, str(number), thread=opening.thread.id) for number in range(12)]
    await bot.channel.post(opening.thread, Post("Mine."), "k1")
    ref = (await arrived(bot, said[10])).ref

    async def before(ref, most):
        return [incoming.text for incoming in await bot.channel.history.before(opening.thread, ref, most)]

    assert await before(ref, 3) == ["7" if direct else "opening", "8", "9"]
    assert await before(ref, 1) == ["9" if direct else "opening"]
    assert await before(opening.ref, 3) == []


# Names and groups


async def test_a_channel_is_named_only_to_those_who_may_know_it(bot):
    slack, gus = bot.fake, bot.fake.add_person("Gus", guest=True)
    public, private = slack.add_channel(), slack.add_channel([bot.ann])
    slack.workspace.conversations[public].name, slack.workspace.conversations[private].name = "ops", "layoffs"
    places = bot.place, slack.dm(bot.ann), private, slack.add_channel(guests=True), slack.dm(gus)
    text = f"<#{public}|ops> <#{private}|layoffs>"

    assert [await bot.channel.directory.spell_out(text, slack.key(place)) for place in places] == [
        *[f"#ops #{private}"] * 2,
        "#ops #layoffs",
        *[f"#{public} #{private}"] * 2,
    ]


async def test_groups_dates_and_unknown_people_are_spelt_out_and_code_is_left_alone(bot):
    bot.fake.fail("person", Break())
    text = "<!here> <!subteam^S01|@ops> <!date^1^{date}|1 Jan> <@U0NOBODY> <!DOCTYPE html> <@x> a<b"
    spelt = await bot.channel.directory.spell_out(text, bot.fake.key(bot.place))

    assert spelt == "@here @ops 1 Jan @U0NOBODY <!DOCTYPE html> <@x> a<b"


async def test_messages_full_of_ids_leave_room_to_look_up_speakers(bot, clock):
    directory, place = bot.channel.directory, bot.fake.key(bot.place)
    for batch in range(3):
        await directory.spell_out(" ".join(f"<@U{batch}{number:03}>" for number in range(60)), place)
    assert (await directory.speaker(bot.fake.key(bot.ann), place)).name == "Ann"
    assert await directory.spell_out(f"<@{bot.ann}>", place) == "@Ann"
    assert bot.fake.rate_limited == 0

    clock[0] += 61
    assert await directory.spell_out(f"<@{bot.fake.add_person('Bob')}>", place) == "@Bob"


async def test_a_group_is_cached_until_an_event_or_a_few_minutes(bot, clock):
    slack, members = bot.fake, bot.channel.directory.members
    bob, cy, di = (slack.add_person(name) for name in ("Bob", "Cy", "Di"))
    group = slack.add_group("leads", [bot.ann, bob, cy, di])
    await members(group)
    slack.workspace.groups[group.rpartition(":")[2]].remove(bob)
    assert len(await members(group)) == 4
    clock[0] += 301
    assert len(await members(group)) == 3

    await slack.leave_group(group, cy)
    await slack.until(lambda: not slack.unacked)
    assert len(await members(group)) == 2
    await slack.update_person(di, deleted=True)
    await slack.until(lambda: not slack.unacked)
    assert await members(group) == {slack.key(bot.ann)}


async def test_a_group_that_does_not_exist_is_empty_but_a_failed_look_up_is_no_answer(bot):
    ann, place = bot.fake.key(bot.ann), bot.fake.key(bot.place)
    among = [bot.fake.add_group("banned", [bot.ann]), "slack:group:S0GONE", "discord:role:7"]
    bot.fake.fail("group", Forbid())
    with pytest.raises(Refused):
        await bot.channel.directory.groups(ann, place, among[:1])

    assert await bot.channel.directory.groups(ann, place, among) == {among[0]}
