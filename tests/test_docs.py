"""The manual against the code."""

import json
import re
import textwrap
import tomllib
from argparse import _SubParsersAction
from pathlib import Path
from typing import get_args

import pytest
import tomlkit

from bot.cli.flags import command_line
from bot.config.load import from_text
from bot.config.section import Section
from bot.config.settings import Settings
from bot.conversations.reloading import LIVE
from bot.features.registry import COMMANDS, own_tools
from bot.store.audit import Kind

ROOT = Path(__file__).parents[1]
PAGES = {page.stem: page.read_text() for page in (ROOT / "docs").glob("*.md")}
FILES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md", *(ROOT / "docs").glob("*.md")]
MODEL = {"api": "anthropic", "name": "m"}
DESCRIBED_IN = {
    "personas": "personas configuration",
    "thinking": "personas",
    "mcp": "mcp sign-in",
    "schedules": "schedules",
    "scheduling": "schedules",
    "workspace": "files",
    "shell": "shell",
    "fetch": "fetch",
    "memory": "memory",
    "http": "api",
    "telemetry": "operations",
    "replicas": "scaling",
}


def fields(section):
    return {key: field for key, field in section.model_fields.items() if not field.exclude}


def keys_under(kind):
    if isinstance(kind, type) and issubclass(kind, Section):
        return {found for key, f in fields(kind).items() for found in (key, *keys_under(f.annotation))}
    return {key for part in get_args(kind) for key in keys_under(part)}


def quoted(page):
    """Every word that stands in code type or in an example."""
    return set(re.findall(r"[\w-]+", " ".join(re.findall(r"(?s)```.*?```|`[^`]+`", page))))


@pytest.mark.parametrize("key", fields(Settings))
def test_every_config_key_is_described(key):
    assert key in quoted(PAGES["configuration"])
    page = "".join(PAGES[name] for name in DESCRIBED_IN.get(key, "configuration").split())
    assert keys_under(Settings.model_fields[key].annotation) - quoted(page) == set()


def test_the_config_reference_has_no_key_that_is_gone():
    tables = re.findall(r"(?m)^\| Key \|.*\n((?:\|.*\n)+)", "".join(PAGES.values()))
    cells = " ".join(row.split("|")[1] for table in tables for row in table.splitlines())
    assert set(re.findall(r"`\[*([a-z_]+)", cells)) - keys_under(Settings) == set()


def test_the_config_reference_has_the_defaults_of_the_code():
    checked = 0
    for part in PAGES["configuration"].split("\n## ")[1:]:
        table = re.match(r"`\[(\w+)\]`", part)
        kind = Settings.model_fields[table[1]].annotation if table else Settings
        section = next(k for k in (*get_args(kind)[::-1], kind) if hasattr(k, "model_fields"))
        for key, written in re.findall(r'(?m)^\| `(\w+)` \| `([\d.]+|true|false|".*?")` \|', part):
            # In [tools], None stands for "not said".
            if (default := section.model_fields[key].default) is not None:
                assert json.loads(written) in (default, str(default)), key
                checked += 1
    assert checked > 20


def test_what_is_not_reloaded_is_said_to_need_a_restart():
    listed = quoted(PAGES["configuration"].partition("These need a restart")[2].partition("\n\n")[0])
    assert listed & fields(Settings).keys() == fields(Settings).keys() - set(LIVE)


def examples():
    for file in sorted(FILES):
        for number, block in enumerate(re.findall(r"(?s)```toml\n(.*?)```", file.read_text()), 1):
            if "[[case]]" not in block:  # Those are for `policy test` and `eval`.
                yield pytest.param(textwrap.dedent(block), id=f"{file.stem}-{number}")
    yield pytest.param((ROOT / "config/personas.toml").read_text(), id="personas.toml")
    template = (ROOT / "config/threadhand.toml").read_text()
    yield pytest.param(re.sub(r"(?m)^# (?=\[|\w+ = )", "", template), id="threadhand.toml, all turned on")


@pytest.mark.parametrize("example", list(examples()))
def test_a_config_example_loads(example, tmp_path):
    """In a config that has a model, Slack and a tracker, as the pages assume."""
    (tmp_path / ".cursor").mkdir()
    (tmp_path / ".cursor/mcp.json").write_text('{"mcpServers": {"github": {"command": "github"}}}')
    document = tomllib.loads(example)
    for table, assumed in {"model": MODEL, "slack": {}, "mcp": {"tracker": {"command": ["tracker"]}}}.items():
        document[table] = assumed | document.get(table, {})
    from_text(tomlkit.dumps(document), tmp_path / "threadhand.toml")


def first_column(page, heading):
    table = re.search(rf"(?m)^\| {heading} \|.*\n((?:\|.*\n)+)", PAGES[page])[1]
    return {word for row in table.splitlines() for word in re.findall(r"`(.*?)`", row.split("|")[1])}


def test_the_audit_kinds_and_slack_scopes_are_those_of_the_code():
    assert first_column("audit", "Kind") == set(Kind)
    scopes = json.loads((ROOT / "config/slack-manifest.json").read_text())["oauth_config"]["scopes"]["bot"]
    assert first_column("slack", "Scope") == {*scopes, "assistant:write"}


def test_the_chat_commands_and_built_in_tools_are_those_of_the_code():
    rows = " ".join(re.findall(r"(?m)^\| (`!.*?) \|", PAGES["usage"]))
    assert set(re.findall(r"`!(\w+)", rows)) == set(COMMANDS)
    table = PAGES["tools"].split("## ")[1]
    rows = re.findall(r"(?m)^\| (`.*?) \| (\w+) \| (\w+) \|", table)
    listed = {(name, tier, effect) for names, tier, effect in rows for name in re.findall(r"\w+", names)}
    assert listed == {(t.name, str(t.rule.tier), t.rule.effect) for t in own_tools(Settings(model=MODEL))}


def commands(parser, words=()):
    groups = [action for action in parser._actions if isinstance(action, _SubParsersAction)]
    if not groups:
        yield " ".join(words), {flag for action in parser._actions for flag in action.option_strings}
    for group in groups:
        for name, command in group.choices.items():
            yield from commands(command, (*words, name))


def test_the_command_line_is_that_of_the_code():
    flags = dict(commands(command_line()))
    rows = re.findall(r"(?m)^\| `threadhand ([a-z]+)((?: [a-z-]+\b(?:`, `[a-z-]+)*)?)", PAGES["cli"])
    listed = {f"{name} {part}".strip() for name, parts in rows for part in parts.strip().split("`, `")}
    assert listed == set(flags)
    assert set().union(*flags.values()) - quoted("".join(PAGES.values())) == {"-h"}


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_links_lead_somewhere(file):
    prose = re.sub(r"(?s)```.*?```|<!--.*?-->|`[^`\n]+`(?!\])", "", file.read_text())
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = file.parent / (path or file.name)
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in {re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings}, (
                path,
                anchor,
            )
