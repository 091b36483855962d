import json

import pytest

from bot.config.environment import targets
from bot.config.load import load
from bot.config.secrets import Secrets
from bot.domain.errors import SetupError

MODEL = '[model]\napi = "anthropic"\nname = "some-model"\n'
REMOTE = '[mcp.a]\nurl = "https://example.com/mcp"\n'


@pytest.fixture
def loaded(tmp_path):
    def loaded(toml="", servers=None, name="mcp.json"):
        if servers is not None:
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(servers if isinstance(servers, str) else json.dumps(servers))
        top = "" if servers is None else f'mcp_file = "{name}"\n'
        (tmp_path / "threadhand.toml").write_text(top + MODEL + toml)
        return load(tmp_path / "threadhand.toml")

    return loaded


def test_a_claude_file_is_used_as_it_is_and_the_config_adds_to_it(loaded):
    servers = {
        "My Files!": {"command": "npx", "args": ["-y", "fs", "--header", "A:${OWN}"], "env": {"OWN": 80}},
        "github": {"type": "http", "url": "${ABSENT_BASE:-https://example.com}/mcp", "autoApprove": ["all"]},
        "old": {"command": "old", "disabled": True},
    }
    toml = '[mcp.github]\nrequired = true\n[tools."My-Files.*"]\neffect = "read"'
    settings = loaded(toml, {"mcpServers": servers, "globalShortcut": ""})
    files, github = targets(settings, {}, settings.mcp)
    assert (files.name, files.command[-1], files.variables) == ("My-Files", "A:${OWN}", {"OWN": "80"})
    assert (github.url, github.settings.required) == ("https://example.com/mcp", True)


def test_an_editors_file_may_have_comments_and_variables(loaded, tmp_path):
    text = """\ufeff{ // ours\r
      "servers": { /* "gone": {}, */\r
        "git": {"command": "git-mcp", "args": ["${workspaceFolder}", "a,]", ], "cwd": "${workspaceFolder}/x"},
        "wiki": {"url": "https://example.com//mcp", "headers": {"A": "${input:api-key}", "B": "${env:B}"}},
      },
    }"""
    settings = loaded("", text, ".vscode/mcp.json")
    git, wiki = targets(settings, {"API_KEY": "one", "B": "two\n"}, settings.mcp)
    assert (git.command, git.folder) == (["git-mcp", str(tmp_path), "a,]"], tmp_path / "x")
    assert (wiki.url, wiki.headers) == ("https://example.com//mcp", {"A": "one", "B": "two"})
    with pytest.raises(SetupError, match=r"mcp\.wiki\.headers\.A needs the environment variable API_KEY"):
        targets(settings, {"B": "two"}, settings.mcp)


@pytest.mark.parametrize(
    ("toml", "servers", "expected"),
    [
        ("", '{\n"mcpServers": {]', "mcp.json: not valid JSON.*line 2"),
        ("", [], "mcp.json: lists no servers"),
        ("", {"mcpServers": {"a": {}}}, '"a" needs a command or a url'),
        ("", {"mcpServers": {"a": {"command": "a", "args": "b"}}}, '"args" of the server "a" must be a list'),
        ("", {"mcpServers": {"a b": {"command": "a"}, "a.b": {"command": "a"}}}, "both be named a-b"),
        ("[mcp.a]", None, "mcp.a needs exactly one of command and url"),
        (REMOTE + 'env = { A = "b" }', None, "mcp.a has env, which works only with command"),
        (REMOTE + 'headers = { "A:" = "b" }', None, "must be the name of a header"),
        (REMOTE + 'sign_in = true\nheaders = { authorization = "b" }', None, "Keep one"),
        ('[mcp.a]\ncommand = ["a"]\nworkspace = true', None, r"so pass it \"\$\{WORKSPACE\}\""),
    ],
)
def test_a_mistake_is_named(loaded, toml, servers, expected):
    with pytest.raises(SetupError, match=expected):
        loaded(toml, servers)


def test_what_signs_a_request_is_masked(loaded):
    settings = loaded(
        '[mcp.a]\nurl = "https://example.com/mcp?api_key=in-the-address"\n'
        'headers = { Authorization = "Bearer written-out", X-Team = "${TEAM}", X-Languages = "de-DE, en" }'
    )
    masked = Secrets(settings, {"TEAM": "from-outside"}).mask(
        "in-the-address written-out from-outside de-DE, en"
    )
    assert masked == "[secret] [secret] [secret] de-DE, en"
