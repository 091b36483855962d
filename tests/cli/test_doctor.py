import json
import re
import sqlite3
import sys
from contextlib import closing
from types import SimpleNamespace

import pytest

from bot.channels.discord.invite import invite_link
from bot.cli.doctor import machine
from bot.cli.doctor.report import Report
from bot.config.env_file import EnvFile
from bot.store.database import open_database
from bot.store.files import DATABASE
from tests.cli.command import TRACKER, finished, started
from tests.fakes.discord import FakeDiscord
from tests.fakes.model import FakeModel, Status
from tests.fakes.platform import Limit
from tests.fakes.slack import FakeSlack

SEND_MESSAGES, VIEW = 1 << 11, 1 << 10


@pytest.fixture
async def team(tmp_path):
    async with FakeSlack() as slack, FakeDiscord() as discord, FakeModel() as model:
        owners = [fake.key(fake.add_person("Ada")) for fake in (slack, discord)]

        def write(more="", *, owners=owners, slack_keys="", **secrets):
            config = tmp_path / "threadhand.toml"
            people = f"[people]\nowner = {json.dumps(owners)}\n"
            config.write_text(model.config + slack.config + slack_keys + discord.config + people + more)
            for name, value in (slack.env | discord.env | model.env | secrets).items():
                EnvFile(config).save(name, value)

        for guests in (False, True):
            discord.add_channel(guests=guests)
        yield SimpleNamespace(slack=slack, discord=discord, model=model, owners=owners, write=write)
        assert not slack.violations + discord.violations + model.violations


async def doctor(folder, code, **options):
    """The findings, by verdict."""
    parts = re.split(r" (ok|warn|FAIL) ", await finished(folder, "doctor", code=code, **options))
    found = list(zip(parts[1::2], parts[2::2], strict=True))
    return {verdict: [text for v, text in found if v == verdict] for verdict in ("ok", "warn", "FAIL")}


def one(findings, *words):
    [found] = [finding for finding in findings if all(word in finding for word in words)]
    return found


def schedule(name, place, person):
    return f'[schedules.{name}]\ncron = "@yearly"\nprompt = "Go."\npost_to = "{place}"\nrun_as = "{person}"\n'


async def test_beside_a_running_engine_it_passes_posts_nothing_and_lists_the_guests_channels(tmp_path, team):
    slack, discord = team.slack, team.discord
    ada, demoted = team.owners[0].partition(":")[2], slack.add_person("Temp")
    closed, visited, listed, vouched = (
        slack.add_channel([ada]),
        slack.add_channel([ada], guests=True),
        slack.add_channel([ada, demoted]),
        slack.add_channel([ada], guests=True),
    )
    public, private = discord.add_channel(guests=True), discord.add_channel()
    groups = [slack.add_group("ops", [ada]), f"discord:role:{discord.guilds[discord.member_server].bot_role}"]
    team.write(
        f'admin = {json.dumps(groups)}\nguest = ["slack:{demoted}"]\n'
        f'[places."slack:{vouched}"]\nclearance = "member"\n'
        + schedule("a", slack.key(closed), team.owners[0])
        + schedule("b", discord.key(private), team.owners[1])
        + TRACKER
        + '[tools."tracker.big"]\naudience = "guest"\n'
    )
    async with started(tmp_path, "run"):
        await slack.until(lambda: slack.online, 60)
        await discord.until(lambda: discord.online, 60)
        connections = slack.sockets.current, discord.gateway.session
        found = await doctor(tmp_path, 0)
        assert connections == (slack.sockets.current, discord.gateway.session)
        assert not slack.messages + discord.messages
        asked = await slack.say(ada, closed, "hello", mention=True)
        await slack.post_with("ok", closed, asked.id)

    on_slack, on_discord = one(found["warn"], "Guests", "slack:"), one(found["warn"], "Guests", "discord:")
    assert set(re.findall(r"slack:(\w+)", on_slack)) == {visited, listed}
    assert (public in on_discord, private in on_discord) == (True, False)
    assert "tracker.search" in on_slack
    assert "and 2 more" in on_slack
    assert one(found["warn"], "tools review")
    assert one(found["warn"], "ignores it", discord.unlisted_server)
    for words in ("is sound", "schedules.a.post_to", "schedules.b.post_to", *groups):
        assert one(found["ok"], words)


async def test_every_fault_is_reported_in_one_go_with_its_fix(tmp_path, team):
    slack, discord = team.slack, team.discord
    gone = slack.add_person("Gone")
    slack.workspace.users[gone]["deleted"] = True
    slack.scopes.remove("files:write")
    slack.app_scopes.clear()
    discord.message_content = False
    discord.application["interactions_endpoint_url"] = "https://old.example/"
    discord.guilds[discord.guest_server].members.remove(discord.bot_id)
    mute, hidden = discord.add_channel(denied=SEND_MESSAGES), discord.add_channel(denied=VIEW)
    strangers = ["slack:U0NOBODY", f"slack:{gone}", "slack:group:S0NONE", "discord:7", "discord:role:7"]
    team.write(
        f"admin = {json.dumps(strangers)}\n"
        + schedule("absent", "slack:C0ELSEWHERE", team.owners[0])
        + schedule("mute", discord.key(mute), team.owners[1])
        + schedule("hidden", discord.key(hidden), team.owners[1])
        + '[mcp.wiki]\ncommand = ["./no-such-program"]\n'
        + '[mcp.crm]\ncommand = ["crm"]\nenv = { TOKEN = "${CRM_TOKEN}" }\n'
        + '[[model.fallbacks]]\napi = "openai-chat"\nname = "fake-fallbak"\n'
        + f'base_url = "{team.model.url}/v1"\n',
        CRM_TOKEN="",
    )
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / DATABASE).write_text("not a database")
    found = await doctor(tmp_path, 1)
    expected = [
        ("no model 'fake-fallbak'", "fake-fallback"),
        ("wiki could not be launched", "mcp.wiki.command"),
        ("CRM_TOKEN", "Set it in .env"),
        ("SLACK_APP_TOKEN", "connections:write"),
        ("files:write", "reinstall"),
        *((f"{person} ", "people.admin") for person in strangers),
        ("schedules.absent.post_to", "/invite"),
        ("Message Content intent is off", "Turn it on"),
        ("Interactions Endpoint URL", "Clear"),
        (discord.guest_server, invite_link(discord.bot_id)),
        ("schedules.mute.post_to", "lacks Send Messages"),
        ("schedules.hidden.post_to", "View Channel"),
        ("is damaged", "threadhand restore"),
    ]
    assert sorted(one(found["FAIL"], *words) for words in expected) == sorted(found["FAIL"])


async def test_the_env_file_is_masked_yields_to_the_environment_and_stays_from_servers(tmp_path, team):
    tells = [sys.executable, "-c", 'import os, sys; sys.exit(f\'{os.getenv("KEY")} {os.getenv("UNASKED")}\')']
    team.model.probe = Status(503)
    team.write(
        f'[mcp.tells]\ncommand = {json.dumps(tells)}\nenv = {{ KEY = "${{TELLS_KEY}}" }}\n',
        owners=[],
        TELLS_KEY="hush-hush-hush",
        UNASKED="hush-too",
        DISCORD_TOKEN="hush.stale.token",
    )
    found = await doctor(tmp_path, 1, env={"SLACK_BOT_TOKEN": "xoxb-hush-revoked"})
    assert "hush" not in str(found)
    assert one(found["FAIL"], "tells exited", "[secret] None")
    assert one(found["warn"], "SLACK_BOT_TOKEN in the environment hides")
    assert one(found["FAIL"], "SLACK_BOT_TOKEN was rejected")
    assert one(found["ok"], "SLACK_APP_TOKEN works")
    assert one(found["FAIL"], "Discord rejected DISCORD_TOKEN")
    assert one(found["FAIL"], "There is no owner")
    assert one(found["warn"], "fake-model is not answering")
    assert "fake-model" not in str(found["ok"])
    assert not (tmp_path / "data").exists()


async def test_slack_over_http_needs_its_signing_secret_and_no_app_token(tmp_path, team):
    keys = 'listen = "127.0.0.1:3000"\nagent_pane = true\n'
    team.write(slack_keys=keys, SLACK_APP_TOKEN="", SLACK_SIGNING_SECRET="", DISCORD_TOKEN="")
    found = await doctor(tmp_path, 1)
    expected = ["SLACK_SIGNING_SECRET is not set", "assistant:write", "DISCORD_TOKEN is not set"]
    assert [one(found["FAIL"], words) for words in expected] == found["FAIL"]
    assert not team.slack.calls["connect"]


async def test_what_a_rate_limit_left_unchecked_does_not_pass(tmp_path, team):
    team.write()
    team.slack.fail("identify", Limit(5))
    assert one((await doctor(tmp_path, 1))["FAIL"], "Try again in 5 s")


async def test_any_command_refuses_an_env_file_that_others_can_read(tmp_path):
    (tmp_path / ".env").write_text("A=1")
    (tmp_path / ".env").chmod(0o644)
    assert "chmod 600 .env" in await finished(tmp_path, "backup", "saved", code=1)


@pytest.fixture
def printed(capsys):
    async def printed(check):
        await Report(str).run(check)
        return " ".join(capsys.readouterr().out.split())

    return printed


async def test_the_database_is_judged_and_not_changed(tmp_path, printed):
    path = tmp_path / DATABASE
    async with open_database(tmp_path):
        pass
    before = path.read_bytes()
    assert f"ok {path} is sound" in await printed(machine.database(tmp_path))
    assert path.read_bytes() == before
    path.write_bytes(before[:-4096] + b"\xff" * 4096)
    assert f"FAIL {path} is damaged" in await printed(machine.database(tmp_path))
    path.write_bytes(before)
    with closing(sqlite3.connect(path)) as conn, conn:
        conn.execute("UPDATE threadhand_version SET version_num = '9999'")
    assert "FAIL The database was written by a newer" in await printed(machine.database(tmp_path))
    assert f"FAIL {path} is not a folder" in await printed(machine.database(path / "data"))


async def test_http_alone_is_enough_and_a_webhook_is_checked(tmp_path, team):
    config = tmp_path / "threadhand.toml"
    hook = 'secret_env = "ALERTS"\nrun_as = "slack:U1"\npost_to = "slack:C1"\nprompt = "Look."\n'
    config.write_text(f'{team.model.config}[people]\nowner = ["slack:U1"]\n[http.webhooks.alerts]\n{hook}')
    found = await doctor(tmp_path, 1, env=team.model.env)
    assert one(found["ok"], "only HTTP is served")
    assert found["FAIL"] == [one(found["FAIL"], "[http.webhooks.alerts] names slack:U1")]
