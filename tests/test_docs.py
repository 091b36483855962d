"""The manual against the code."""

import re
import textwrap
import tomllib
from argparse import _SubParsersAction
from pathlib import Path
from typing import get_args

import pytest

from bot.cli.main import _parser
from bot.config.section import Section
from bot.config.settings import Settings
from bot.features.registry import COMMANDS, own_tools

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


def test_every_config_example_is_valid(tmp_path):
    examples = [block for file in FILES for block in re.findall(r"(?s)```toml\n(.*?)```", file.read_text())]
    assert len(examples) > 20
    for example in examples:
        document = tomllib.loads(textwrap.dedent(example))
        if "case" not in document:  # tests/policy and the eval tests run those.
            Settings.model_validate(document | {"model": MODEL | document.get("model", {}), "folder": ROOT})


def test_the_chat_commands_and_built_in_tools_are_those_of_the_code():
    rows = " ".join(re.findall(r"(?m)^\| (`!.*?) \|", PAGES["usage"]))
    assert set(re.findall(r"`!(\w+)", rows)) == set(COMMANDS)
    table = PAGES["tools"].split("## ")[1]
    listed = re.findall(r"`(\w+)`", " ".join(re.findall(r"(?m)^\| (`.*?) \|", table)))
    assert set(listed) == {tool.name for tool in own_tools(Settings(model=MODEL))}


def commands(parser, words=()):
    groups = [action for action in parser._actions if isinstance(action, _SubParsersAction)]
    if not groups:
        yield " ".join(words), {flag for action in parser._actions for flag in action.option_strings}
    for group in groups:
        for name, command in group.choices.items():
            yield from commands(command, (*words, name))


def test_the_command_line_is_that_of_the_code():
    flags = dict(commands(_parser()))
    rows = re.findall(r"(?m)^\| `threadhand ([a-z]+)((?: [a-z-]+\b(?:`, `[a-z-]+)*)?)", PAGES["cli"])
    listed = {f"{name} {part}".strip() for name, parts in rows for part in parts.strip().split("`, `")}
    assert listed == set(flags)
    assert set().union(*flags.values()) - quoted("".join(PAGES.values())) == {"-h"}


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_links_lead_somewhere(file):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]+`(?!\])", "", file.read_text())
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = file.parent / (path or file.name)
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in {re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings}, (
                path,
                anchor,
            )
