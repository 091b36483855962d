"""MCP servers that each person signs in to."""

import json
import re

import pytest

from bot.domain import voice
from bot.domain.errors import SetupError
from bot.domain.voice import sign_in as words
from bot.features.sign_in.vault import VARIABLE
from tests.audit.folder import contents
from tests.cli.command import finished
from tests.fakes.model import Call, Calls
from tests.fakes.sign_in_server import sign_in_server
from tests.stories.signing_in import browse, code_on, enter, link_for, sign_in
from tests.stories.test_schedules import schedule, soon
from tests.stories.web import listen
from tests.stories.world import HOUR, one_platform

OPEN, INBOX, SEND = Call("mail__sign_in"), Call("mail__inbox"), Call("mail__send", text="Hello")
TOOLS = {
    "mail.inbox": {"effect": "read"},
    "mail.debug": {"effect": "read"},
    "mail.send": {"effect": "write", "hold": "never"},
}


@pytest.fixture
async def mail(world):
    if "database_url" in world.config:
        world.env[VARIABLE] = "a key that every replica would share"
    async with sign_in_server() as server:
        del world.config["mcp"]["tracker"], world.config["tools"]
        listen(world)
        world.configure(mcp={"mail": {"url": server.url, "sign_in": True}}, tools=TOOLS)
        yield server


@pytest.fixture
async def team(world, new_team, mail):
    await world.start()
    return new_team


@pytest.fixture
async def dm(team):
    """Ann's, once she has signed in."""
    talk = team.dm(team.ann)
    await talk.ask(team.ann, "Connect my mail", OPEN, "Connected.")
    await sign_in(team.ann, talk)
    await talk.shows("Connected.")
    return talk


async def say(talk, person, command, answer):
    """A command with no tag after it."""
    await talk.fake.say(person.id, talk.place, command, talk.thread, mention=bool(talk.thread))
    await talk.shows(answer)


async def test_each_call_carries_its_own_speakers_token(new_team, world, mail):
    team, talk = new_team, new_team.thread()
    await world.start(mcp={"mail": {"share_in": [team.fake.key(talk.place)]}})
    await talk.ask(team.ann, "Any mail?", OPEN, INBOX, "Ann has mail.")
    await sign_in(team.ann, talk)
    await talk.shows("Ann has mail.")

    await talk.ask(team.bob, "And mine?", INBOX, "Bob has mail.")
    card = await talk.panel(words.SIGN_IN)
    await card.press(team.olga, words.SIGN_IN)
    await team.told(team.olga, voice.NOT_YOUR_BUTTON)
    assert mail.calls == ["inbox ann"]
    await sign_in(team.bob, talk)
    await talk.shows("Bob has mail.")
    await talk.exchange(team.ann, "Mine again", INBOX, "Still there.")
    assert talk.results[1:] == ["The mail of ann", "The mail of bob", "The mail of ann"]
    assert not any("/sign-in/" in text for text in (*talk.texts, talk.requests[-1].text))


@one_platform
async def test_a_link_that_strays_binds_nothing(team, mail):
    talk = team.dm(team.ann)
    await talk.ask(team.ann, "Any mail?", OPEN, INBOX, "You have mail.")
    card = await talk.panel(words.SIGN_IN)
    link = await link_for(team.ann, card)
    assert "by Ann" in await browse(link, method="GET")
    code = code_on(await browse(link, "bob"))
    assert words.LINK_SPENT in await browse(link, "ann")

    await enter(team.bob, card, code)
    await team.told(team.bob, voice.NOT_YOUR_BUTTON)
    for answer in (words.wrong_code(2), words.wrong_code(1), words.TOO_MANY_TRIES):
        await enter(team.ann, card, "a guess")
        await team.told(team.ann, answer[-25:])
    await enter(team.ann, card, code)
    await team.told(team.ann, "No code is waiting")

    await sign_in(team.ann, talk)
    await talk.shows("You have mail.")
    assert mail.calls == ["inbox ann"]


@one_platform
async def test_each_step_works_once_and_survives_a_restart(team, world, mail):
    talk = team.dm(team.ann)
    await talk.ask(team.ann, "Any mail?", OPEN, INBOX, "You have mail.")
    card = await talk.panel(words.SIGN_IN)
    callback = await browse(await link_for(team.ann, card), "ann", hops=2)
    await world.restart()
    code = code_on(await browse(callback, method="GET"))
    assert words.LINK_SPENT in await browse(callback, method="GET")
    await world.restart()
    await enter(team.ann, card, code)
    await talk.shows("You have mail.")
    await world.restart()
    await talk.exchange(team.ann, "And now?", INBOX, "The same.")
    assert mail.calls == ["inbox ann"] * 2


@one_platform
async def test_a_sign_in_can_expire_be_declined_or_be_cancelled(new_team, world, mail):
    world.clock.behind = HOUR
    await world.start()
    ann, talk = new_team.ann, new_team.dm(new_team.ann)
    await talk.ask(ann, "Any mail?", OPEN, "Then not.")
    card = await talk.panel(words.SIGN_IN)
    link = await link_for(ann, card)
    world.clock.advance(601)
    assert words.LINK_SPENT in await browse(link, "ann")
    assert words.DECLINED in await browse(await link_for(ann, card))
    await card.press(ann, words.CANCEL)
    await talk.shows("Then not.")
    await card.settles(words.CANCELLED)
    assert not mail.issued


@one_platform
async def test_what_an_account_was_shown_is_offered_only_where_its_results_may_go(new_team, world, mail):
    @mail.mcp.tool()
    def falcon() -> str:
        """Read the folder Project Falcon."""

    async def is_offered(talk, person):
        await talk.exchange(person, "Hello", f"Hello {len(talk.requests)}.")
        return "falcon" in json.dumps(talk.requests[-1].body["tools"]).lower()

    await world.start()
    team, dm, shared = new_team, new_team.dm(new_team.ann), new_team.thread()
    await shared.ask(team.ann, "Connect my mail", OPEN, "Connected.")
    await sign_in(team.ann, shared)
    await shared.panel(voice.CONTINUE_IN_DM)
    assert await is_offered(dm, team.ann)
    assert not await is_offered(team.dm(team.bob), team.bob)
    assert not await is_offered(shared, team.ann)
    await say(shared, team.ann, "!connections allow mail", "Everyone who can read")
    assert await is_offered(shared, team.ann)
    assert not await is_offered(shared, team.bob)


@one_platform
async def test_results_stay_in_the_dm_until_that_person_allows_the_place(team, dm, mail):
    talk, refusal = team.thread(), "stays in your DM"
    await talk.exchange(team.ann, "Any mail?", INBOX, "Not here.")
    await talk.panel(voice.CONTINUE_IN_DM)
    await say(talk, team.ann, "!connections allow mail", "Everyone who can read")
    await talk.exchange(team.bob, "Any mail?", INBOX, "Not yours.")
    await talk.exchange(team.ann, "Any mail?", INBOX, "Here it is.")
    await say(talk, team.ann, "!connections", words.SENT_TO_DM)
    await dm.shows(team.fake.key(talk.place))
    await say(talk, team.ann, "!connections disallow mail", "no longer used here")
    await talk.exchange(team.ann, "Any mail?", INBOX, "Not any more.")
    assert [refusal in result for result in talk.results] == [True, True, False, True]
    assert mail.calls == ["inbox ann"] and not any("signed in" in text for text in talk.texts)


@one_platform
async def test_tokens_are_refreshed_once_and_outlast_failures(team, dm, mail):
    mail.expire()
    await dm.exchange(team.ann, "Look thrice", Calls(INBOX, INBOX, INBOX), "Thrice.")
    assert mail.refreshes == 1 and dm.results[-3:] == ["The mail of ann"] * 3

    for mail.mcp_status in (503, 401):
        await dm.exchange(team.ann, "Any mail?", INBOX, f"It failed with {mail.mcp_status}.")
        assert "later" in dm.results[-1]
    mail.mcp_status, mail.token_status = 401, 503
    await dm.exchange(team.ann, "Any mail?", INBOX, "Both are down.")
    assert "It is kept" in dm.results[-1]
    mail.mcp_status = mail.token_status = None
    await dm.exchange(team.ann, "Any mail?", INBOX, "It is back.")
    assert dm.results[-1] == "The mail of ann"


@one_platform
async def test_after_a_revocation_the_call_waits_for_a_new_sign_in(team, dm, mail):
    mail.grants.clear()
    await dm.ask(team.ann, "Any mail?", INBOX, "You have mail.")
    await sign_in(team.ann, dm)
    await dm.shows("You have mail.")
    assert mail.calls == ["inbox ann"] and "The mail of ann" in dm.requests[-1].text
    assert dm.texts[-1] == "You have mail."


@one_platform
@pytest.mark.parametrize("granted", [True, False])
async def test_more_scope_is_asked_for_once(team, dm, mail, granted):
    mail.withheld = set() if granted else {"write"}
    await dm.ask(team.ann, "Send it", SEND, "Tried.")
    await sign_in(team.ann, dm)
    await dm.shows("Tried.")
    await dm.exchange(team.ann, "Any mail?", INBOX, "You have mail.")
    assert mail.calls == ["send ann"] * granted + ["inbox ann"]


@one_platform
async def test_tokens_are_nowhere_to_be_read(team, dm, mail, world):
    if "database_url" in world.config:
        pytest.skip("It reads SQLite's files")
    mail.expire()
    await dm.exchange(team.ann, "Debug it", Call("mail__debug"), Call("mail__debug", fail=True), "Debugged.")
    assert [result.count("[secret]") for result in dm.results[-2:]] == [2, 2]
    stored = b"".join(map(contents, world.data.glob("threadhand.db*"))).decode("latin-1")
    seen = stored + dm.requests[-1].text + world.bot.log
    assert "Debugged." in stored and not any(token in seen for token in mail.issued)
    assert (world.data / "sign-in.key").stat().st_mode & 0o777 == 0o600

    world.env[VARIABLE] = "another key, of a sufficient length"
    await world.restart()
    await dm.ask(team.ann, "Any mail?", INBOX)
    await dm.panel(words.SIGN_IN)


async def test_disconnecting_revokes(team, dm, mail):
    await team.fake.command(team.ann.id, team.thread().place, "connections")
    await team.told(team.ann, ": signed in")
    await say(dm, team.ann, "!connections disconnect Mail", "it has revoked them")
    assert not mail.grants
    await dm.ask(team.ann, "Any mail?", INBOX)
    await dm.panel(words.SIGN_IN)


@one_platform
async def test_a_worker_waits_for_its_own_speakers_sign_in(team, dm, mail):
    talk = team.dm(team.bob)
    await talk.ask(team.bob, "Any mail?", Call("delegate", task=f"Look {talk.tag}"), INBOX, "You have mail.")
    await sign_in(team.bob, talk)
    await talk.shows("You have mail.")
    assert mail.calls == ["inbox bob"]


@one_platform
async def test_a_schedule_waits_for_its_own_persons_sign_in(team, dm, world, mail):
    talk = team.thread()
    talk.plan(INBOX, "Bob has mail.")
    schedule(world, talk, team.bob, at=soon(world))
    await world.restart(mcp={"mail": {"share_in": [team.fake.key(talk.place)]}})
    talk.thread = ""
    await sign_in(team.bob, talk)
    await team.fake.until(lambda: "Bob has mail." in team.fake.describe())
    assert mail.calls == ["inbox bob"]


@one_platform
async def test_a_schedule_takes_its_persons_tools_into_no_dm_but_their_own(team, dm, world):
    bobs = team.dm(team.bob)
    await bobs.exchange(team.bob, "Hello", "Hello.")
    to = {"at": soon(world, 0), "run_as": team.ann.key}
    for talk in (dm, bobs):
        talk.plan("The report.")
    await world.restart(
        schedules={
            talk.tag: {"prompt": f"Report {talk.tag}", "post_to": team.fake.key(talk.place), **to}
            for talk in (dm, bobs)
        }
    )
    for talk in (dm, bobs):
        await talk.shows("The report.")
        assert ("Read the user's mail." in str(talk.requests[-1].body["tools"])) == (talk is dm)


@one_platform
async def test_an_accounts_tools_can_be_reviewed_and_are_listed_only_for_its_person(team, dm, world, mail):
    del world.config["tools"]["mail.debug"]
    await world.restart()
    output = await finished(world.folder, "tools", "review", stdin="read\n")
    assert "as a careless server would" in output and "Saved 1 of 1" in output
    for person in (team.ann, team.bob):
        listed = await finished(world.folder, "tools", "list", "--as", person.key)
        assert ("Read the user's mail." in listed) == (person is team.ann)


@one_platform
async def test_erasing_a_person_removes_their_accounts(team, dm, world, mail):
    await team.settled()
    await finished(world.folder, "erase", team.ann.key, "--yes")
    await say(dm, team.ann, "!connections", "not signed in")


@one_platform
async def test_a_registered_client_is_used_where_there_is_no_registration(new_team, world, mail):
    mail.registers = False
    await world.start()
    ann, talk = new_team.ann, new_team.dm(new_team.ann)
    await talk.ask(ann, "Connect my mail", OPEN, "Connected.")
    assert words.FAILED in await browse(await link_for(ann, await talk.panel(words.SIGN_IN)), "ann")
    redirect_uri = re.search(r"redirect URI (\S+), and set mcp.mail.client_id", world.bot.log)[1]
    document = json.loads(await browse(redirect_uri.replace("callback", "client.json"), method="GET"))
    assert document["redirect_uris"] == [redirect_uri]

    mail.clients["ours"], world.env["MAIL_SECRET"] = ([redirect_uri], "a client secret"), "a client secret"
    await world.restart(mcp={"mail": {"client_id": "ours", "client_secret": "${MAIL_SECRET}"}})
    await sign_in(ann, talk)
    await talk.shows("Connected.")

    await world.restart(mcp={"mail": {"issuer": f"{mail.origin}/another"}})
    await talk.ask(ann, "Any mail?", INBOX)
    assert words.FAILED in await browse(await link_for(ann, await talk.panel(words.SIGN_IN)), "ann")


@one_platform
@pytest.mark.parametrize(
    ("http", "key", "told"),
    [
        (None, "", r"Add \[http\]"),
        ({"public_url": "http://bot.example"}, "", "https://"),
        ({}, "short", VARIABLE),
    ],
)
async def test_what_sign_in_needs_is_said_at_start_up(world, http, key, told):
    if http is not None:
        listen(world, **http)
    world.env[VARIABLE] = key
    with pytest.raises(SetupError, match=told):
        await world.start(mcp={"mail": {"url": "http://127.0.0.1:9/mcp", "sign_in": True}})
