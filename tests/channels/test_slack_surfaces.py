"""Forms, slash commands and the Home tab, through Socket Mode and through HTTP."""

import asyncio
import json

import pytest

from bot.channels.slack.channel import SlackChannel
from bot.channels.slack.endpoint import BODY_LIMIT
from bot.config.settings import SlackSettings
from bot.domain.chat import COMMAND, FORM, Button, Click, File, Post
from bot.domain.errors import SetupError
from bot.domain.people import Thread
from tests.channels.test_contract import BUTTONS, Bot, Recorder, running
from tests.channels.test_slack import FullDisk, SlowStore
from tests.fakes.slack import FakeSlack

ANSWER = Button("Answer this question in your own words", f"{FORM}answer:1")


class Pages(Recorder):
    page = ()

    async def home(self, person, place):
        self.asked = (person, place)
        return self.page


@pytest.fixture(params=["socket", "http"])
async def slack(request):
    async with FakeSlack(http=request.param == "http") as slack:
        yield slack
        assert slack.violations == []


@pytest.fixture
async def bot(slack):
    async with Bot(slack, Pages()).connected() as bot:
        yield bot


over_http = pytest.mark.parametrize("slack", ["http"], indirect=True)
over_socket = pytest.mark.parametrize("slack", ["socket"], indirect=True)


async def test_a_form_that_one_process_opened_is_submitted_to_the_next(slack):
    async with Bot(slack).connected() as bot:
        thread = await bot.thread()
        await bot.channel.post(thread, Post("Which?", buttons=(ANSWER,)), "k1")
        assert await slack.click(bot.ann, bot.posts(thread)[0], ANSWER.value)
    assert slack.modals[bot.ann]["title"]["text"] == "Answer this question in…"

    async with running(slack.channel(), sink := Recorder()):
        await sink.until(lambda: sink.states)
        assert await slack.submit(bot.ann, "a < b\n&amp; é")
    [click] = sink.events
    assert click == Click(click.id, thread, slack.key(bot.ann), ANSWER.value, "a < b\n&amp; é")
    assert bot.sink.of(Click) == []


@pytest.mark.parametrize("joined", [True, False])
async def test_a_command_is_answered_even_where_the_bot_is_not_a_member(bot, joined):
    bot.fake.workspace.conversations[bot.place].joined = joined
    assert await bot.fake.command(bot.ann, bot.place, "steer a < b")
    [click] = bot.sink.events
    await bot.channel.whisper(click, "Noted.")

    assert (click.thread, click.value, click.text) == (
        Thread(bot.fake.key(bot.place)),
        COMMAND,
        "steer a < b",
    )
    assert bot.fake.whispers == {bot.ann: ["Noted."]}


# The Home tab


async def test_a_click_on_the_home_page_is_answered_there_and_the_page_follows(bot):
    slack, bot.sink.page = bot.fake, [Post("May I?", verbatim="x = 1", buttons=BUTTONS)]
    page = await slack.open_home(bot.ann)
    assert page.text == "May I?\nx = 1"
    assert await slack.click(bot.ann, page, page.buttons["Approve"])
    [click] = bot.sink.events
    await bot.channel.whisper(click, "Already decided.")
    bot.sink.page = [Post("Nothing waits.")]
    await slack.until(lambda: not slack.homes[bot.ann].buttons)

    assert (
        bot.sink.asked
        == (click.person, click.thread.place)
        == (slack.key(bot.ann), slack.key(slack.dm(bot.ann)))
    )
    assert slack.homes[bot.ann].text == "Already decided.\nNothing waits."
    assert slack.whispers == {bot.ann: ["Already decided."]}
    assert (await slack.open_home(bot.ann)).text == "Nothing waits."


@over_socket
async def test_the_home_page_renders_markdown_and_pings_nobody(bot):
    text = "## Usage\n**Bold** `a_b` \\*c\\* [docs](https://a.example) <!here> @channel\n\n- one\n\n3. three"
    bot.sink.page = [Post(text), Post(""), Post("| a | b |\n|-|-|\n| 1 | 2 |\n\n```\ncode\n```")]
    page = await bot.fake.open_home(bot.ann)

    assert [line.split() for line in page.text.splitlines()] == [
        line.split()
        for line in ("Usage", "Bold a_b *c* docs <!here> @channel", "• one", "3. three", "a b", "1 2", "code")
    ]
    assert {"type": "link", "text": "docs", "url": "https://a.example"} in page.wire["blocks"][0]["elements"][
        1
    ]["elements"]
    assert page.pings == set()


@over_socket
async def test_the_home_page_has_only_whole_cards_and_no_buttons_for_what_it_cannot_show(bot):
    cards = [Post(f"Card {n}", buttons=(Button(f"Approve {n}", f"approve:{n}"),)) for n in range(60)]
    bot.sink.page = [Post("Long card", file=File("arguments.json", "{}"), buttons=BUTTONS), *cards]
    page = await bot.fake.open_home(bot.ann)

    assert list(page.buttons) == [f"Approve {n}" for n in range(33)]
    assert page.text.endswith("Card 32")


@over_socket
async def test_opening_the_home_page_is_acknowledged_before_it_is_made(slack):
    class Slow(Recorder):
        async def home(self, person, place):
            await slack.until(lambda: not slack.unacked, timeout=2)
            return [Post("Hello.")]

    async with Bot(slack, Slow()).connected() as bot:
        assert (await slack.open_home(bot.ann)).text == "Hello."


# HTTP


def mention(bot):
    event = {"type": "app_mention", "channel": bot.place, "user": bot.ann, "ts": "1.000001", "text": "é"}
    return json.dumps(bot.fake.callback(event), ensure_ascii=False)


@over_http
async def test_only_a_fresh_request_with_slacks_signature_is_heard(bot):
    send, challenge = bot.fake.requests.send, json.dumps({"type": "url_verification", "challenge": "abc"})
    for body in mention(bot), challenge:
        assert (await send(body, secret="another"))[0] == (await send(body, age=600))[0] == 401
    assert bot.sink.events == []

    assert await send(challenge) == (200, '{"challenge": "abc"}')
    assert await send(mention(bot)) == await send('{"type": "app_rate_limited"}') == (200, "")
    assert [event.text for event in bot.sink.events] == ["é"]
    assert bot.fake.calls["connect"] == 0


@over_http
async def test_malformed_and_oversized_requests_are_refused_quietly(bot, caplog):
    bodies = ["{", "[]", "7", '{"authorizations": 1}', '{"event": 1}', "[" * 100_000, b"\xff", ""]
    statuses = [(await bot.fake.requests.send(body, secret="another"))[0] for body in bodies]

    assert set(statuses) == {400, 401}
    assert (await bot.fake.requests.send(mention(bot) + " " * BODY_LIMIT))[0] == 413
    assert (bot.sink.events, caplog.text) == ([], "")


@over_http
async def test_the_answer_waits_until_the_event_is_stored(slack):
    async with Bot(slack, SlowStore()).connected() as bot:
        sending = asyncio.create_task(slack.requests.send(mention(bot)))
        await bot.sink.heard("é")
        await slack.requests.send("{}")
        assert not sending.done()

        bot.sink.stored.set()
        assert await sending == (200, "")


@over_http
async def test_what_was_not_stored_gets_no_200(slack):
    async with Bot(slack, FullDisk()).connected() as bot:
        assert await slack.requests.send(mention(bot)) == (500, "")
        assert not await slack.command(bot.ann, bot.place, "status")
    assert bot.sink.states == ["slack up", "slack down"]


@over_http
async def test_a_taken_port_or_a_missing_secret_says_what_to_change(bot):
    with pytest.raises(SetupError, match=r"Cannot listen for Slack on 127.0.0.1:\d+: .*in use"):
        await bot.fake.channel().run(Recorder())
    with pytest.raises(SetupError, match="SLACK_SIGNING_SECRET is not set"):
        SlackChannel(
            SlackSettings(api_url=bot.fake.api_url, listen="127.0.0.1:3000"), {"SLACK_BOT_TOKEN": "xoxb-1"}
        )


@pytest.mark.parametrize("listen", ["3000", 3000, ":3000", "localhost", "http://a:1", "a:0", "a:65536"])
def test_listen_needs_a_host_and_a_port(listen):
    with pytest.raises(ValueError, match="a host and a port"):
        SlackSettings(listen=listen)
