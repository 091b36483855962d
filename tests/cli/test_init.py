import json
import re
import shlex
import sys
from urllib.parse import unquote

import pytest

from bot.channels.discord.invite import invite_link
from bot.channels.slack.manifest import manifest
from bot.cli.init.template import render
from bot.config.env_file import EnvFile
from bot.config.load import from_text, load
from bot.domain.people import Tier
from tests.cli.command import finished, started
from tests.fakes import tracker
from tests.fakes.discord import FakeDiscord
from tests.fakes.model import FakeModel
from tests.fakes.slack import FakeSlack

MODEL = ("--api", "anthropic", "--model", "some-model")
# A hidden question goes to the controlling terminal, which must not be the one that runs the tests.
DETACHED = (sys.executable, "-c", "import os; os.setsid(); import bot.__main__")


@pytest.fixture
def config(tmp_path):
    return tmp_path / "threadhand.toml"


async def answer(init, *exchanges):
    for question, typed in exchanges:
        await init.shows(question)
        init.type(typed + "\n")


def linked_manifest(output):
    return json.loads(
        unquote(re.search(r"https://api.slack.com/apps\?new_app=1&manifest_json=(\S+)", output)[1])
    )


async def test_a_newcomer_is_led_from_nothing_to_a_bot_that_answers(tmp_path, config):
    async with FakeSlack() as slack, FakeDiscord() as discord, FakeModel() as model:
        ada, place, maker = slack.add_person("Ada"), slack.add_channel(), discord.add_person("Ada")
        discord.application["owner"] = discord.users[maker].wire()
        discord.add_channel()
        for guild in discord.guilds.values():
            guild.members.remove(discord.bot_id)
        urls = ("--slack-api-url", slack.api_url, "--discord-api-url", discord.api_url)
        async with started(tmp_path, "init", *urls, tty=True, program=DETACHED) as init:
            await answer(
                init,
                ("Provider", "ollama"),
                ("Type one of", "other"),
                ("Base URL", "localhost"),
                ("must be a URL", f"{model.url}/v1"),
                ("Model name", "fake\x1b[D"),
                ("hidden character", model.name),
                ("OPENAI_API_KEY (hidden", model.key),
                ("SLACK_BOT_TOKEN (hidden", slack.app_token),
            )
            await init.shows("does not start with xoxb-")
            await answer(
                init,
                ("SLACK_BOT_TOKEN (hidden", f" {slack.bot_token} "),
                ("SLACK_APP_TOKEN (hidden", slack.app_token),
                ("Your member ID", "Ada"),
                ("It is not your name", "U0NOBODY"),
                ("Slack does not know", ada),
                ("DISCORD_TOKEN (hidden", discord.token),
                (invite_link(discord.bot_id), ""),
            )
            await init.shows("in no server yet")
            discord.guilds[discord.member_server].members.add(discord.bot_id)
            init.type("\n")
            await answer(init, ("Everyone in", ""), ("Owner's user ID", ""), ("MCP server (Enter", ""))
            assert await init.exit_code() == 0, init.describe()
        secrets = slack.env | discord.env | model.env
        assert not [secret for secret in secrets.values() if secret in init.output + config.read_text()]
        assert EnvFile(config).read() == secrets
        assert "That is Ada" in init.output
        assert linked_manifest(init.output) == manifest()
        assert load(config).people.owner == (slack.key(ada), discord.key(maker))
        assert load(config).discord.servers == {discord.member_server: Tier.MEMBER}

        assert "Ready to run" in await finished(tmp_path, "doctor")
        gateway = f'gateway_url = "{discord.gateway_url}"\nservers ='
        config.write_text(config.read_text().replace("servers =", gateway))
        async with started(tmp_path, "run"):
            await slack.until(lambda: slack.online, 60)
            asked = await slack.say(ada, place, "hello", mention=True)
            await slack.post_with("ok", place, asked.id)
        assert not slack.violations + discord.violations + model.violations


async def test_stopping_early_keeps_the_secrets_and_a_second_go_may_skip_the_tokens(tmp_path, config):
    async with started(tmp_path, "init", tty=True, program=DETACHED) as init:
        await answer(init, ("Provider", ""), ("Model name", ""), ("ANTHROPIC_API_KEY (hidden", "sk-ant-hush"))
        await init.shows("Where does your team talk?")
        init.type("\x04")
        assert await init.exit_code() == 1
    assert not config.exists()
    async with started(tmp_path, "init", *MODEL, tty=True, program=DETACHED) as init:
        await init.shows("ANTHROPIC_API_KEY is set already")
        await answer(
            init,
            ("Where does your team talk?", "discord"),
            ("DISCORD_TOKEN (hidden", ""),
            ("MCP server (Enter", "my wiki"),
            ("needs a name that", "wiki"),
            ("Command that starts it", "wiki-server --space 'Team A'"),
            ("variables that it needs", "WIKI_TOKEN"),
            ("MCP server (Enter", ""),
            ("WIKI_TOKEN (hidden", ""),
        )
        await init.shows("Fill in DISCORD_TOKEN, WIKI_TOKEN in .env")
        await init.shows("threadhand tools review")
        await init.shows('set owner = ["discord:YOUR_USER_ID"]')
        assert await init.exit_code() == 0
    assert load(config).mcp["wiki"].command == ("wiki-server", "--space", "Team A")
    assert EnvFile(config).read() == {
        "ANTHROPIC_API_KEY": "sk-ant-hush",
        "DISCORD_TOKEN": "",
        "WIKI_TOKEN": "",
    }


async def test_flags_alone_write_the_config_keep_the_env_file_and_review_the_tools(tmp_path):
    config = tmp_path / "team bot" / "bot.toml"
    config.parent.mkdir()
    (file := EnvFile(config)).save("OTHER", "kept")
    file.save("DISCORD_TOKEN", "from-the-file")
    flags = """--slack-url https://bot.example/slack --slack-listen 127.0.0.1:3000 --slack-agent-pane
        --name Pat --discord-app 77 --discord-server 12=guest --owner slack:U01"""
    server = f"tracker={shlex.join([sys.executable, tracker.__file__])}"
    variable = "tracker=TRACKER_TOKEN"
    env = {"ANTHROPIC_API_KEY": "sk-hush", "TRACKER_TOKEN": "t-hush", "DISCORD_TOKEN": "d-hush"}
    arguments = (
        "init",
        "--config",
        str(config),
        *MODEL,
        *flags.split(),
        "--mcp",
        server,
        "--mcp-env",
        variable,
    )
    output = await finished(tmp_path, *arguments, env=env, stdin="y\n")

    assert "hush" not in output + config.read_text()
    assert linked_manifest(output) == manifest(name="Pat", agent_pane=True, url="https://bot.example/slack")
    assert invite_link("77") in output
    assert "Fill in SLACK_BOT_TOKEN, SLACK_SIGNING_SECRET in" in output
    assert f"threadhand doctor --config '{config}'" in output
    blanks = {"SLACK_BOT_TOKEN": "", "SLACK_SIGNING_SECRET": ""}
    assert file.read() == env | blanks | {"OTHER": "kept", "DISCORD_TOKEN": "from-the-file"}
    settings = load(config)
    assert (settings.slack.listen, settings.slack.agent_pane) == ("127.0.0.1:3000", True)
    assert settings.discord.servers == {"12": Tier.GUEST}
    assert settings.mcp["tracker"].env == {"TRACKER_TOKEN": "${TRACKER_TOKEN}"}
    assert settings.tools["tracker.search"].effect == "read"


async def test_an_existing_config_is_left_alone(tmp_path, config):
    config.write_text("mine")
    assert "exists already" in await finished(tmp_path, "init", *MODEL, code=1)
    assert (config.read_text(), list(tmp_path.iterdir())) == ("mine", [config])


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (("--slack",), "pass --api and --model"),
        ((*MODEL, "--owner", "@ada"), "must be a platform and a user id"),
        ((*MODEL, "--model", b"\xff"), "not UTF-8"),
        ((*MODEL, "--discord-server", "12"), "ID=TIER"),
        ((*MODEL, "--mcp", "t=TOKEN=hush server"), "Start the command with its program"),
        ((*MODEL, "--mcp", "t=server", "--mcp-env", "t=TOKEN=hush"), "not its value"),
    ],
    ids=["no-model", "owner", "bytes", "server", "secret-in-command", "secret-for-name"],
)
async def test_a_bad_flag_is_explained_and_nothing_is_written(tmp_path, flags, said):
    output = await finished(tmp_path, "init", *flags, code=1)
    assert said in output
    assert "hush" not in output
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("text", ['a "b" # c', "C:\\1\\g<0>", "two\n\nlines", "größe = [x]"])
def test_answers_stay_text_and_the_examples_stay_comments(config, text):
    tables = {"model": {"api": "anthropic", "name": text}, "people": {}, "mcp.t": {"command": [text]}}
    written = render(tables)
    settings = from_text(written, config)
    assert (settings.model.name, settings.mcp["t"].command, settings.slack) == (text, (text,), None)
    assert "\n# [slack]" in written
    assert "\n# [schedules.standup]" in written
