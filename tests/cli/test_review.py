import signal
import tomllib

import pytest

from bot.cli.save_effects import save_effects
from bot.config.load import load
from bot.domain.errors import SetupError
from bot.domain.tools import Effect
from bot.policy import Policy
from tests.cli.command import TRACKER, finished, started

BASE = '[model] # Ours.\napi = "anthropic"\nname = "some-model"\n' + TRACKER


@pytest.fixture
def config(tmp_path):
    return tmp_path / "threadhand.toml"


def effects(config):
    return {name: rule.get("effect") for name, rule in tomllib.loads(config.read_text())["tools"].items()}


async def test_the_operator_confirms_changes_and_skips_until_the_input_ends(tmp_path, config):
    config.write_text(BASE + '\n[tools."tracker.slow_*"]\neffect = "read"\n')
    async with started(tmp_path, "tools", "review") as review:
        await review.shows("only its own claim")
        for tool, answer in [
            ("Search the tickets.", ""),
            ("Open a ticket.", "raed\nlocal"),
            ("Drop a", "skip"),
        ]:
            await review.shows(tool)
            review.type(answer + "\n")
        await review.shows("tracker.big (4 of 6)")
        await review.shows("The server claims [read]")
        review.process.send_signal(signal.SIGINT)
        try:
            await review.until(lambda: "Saved" in review.output, timeout=3)
        except AssertionError:  # `input` swallows a signal that lands while it flushes its prompt.
            review.process.send_signal(signal.SIGINT)
        assert await review.exit_code() == 0
    assert "Saved 2 of 6" in review.output
    assert effects(config) == {"tracker.slow_*": "read", "tracker.search": "read", "tracker.create": "local"}


async def test_piped_answers_are_saved_and_a_server_that_did_not_start_is_named(tmp_path, config):
    config.write_text(BASE + '[mcp.wiki]\ncommand = ["./no-such-program"]\n')
    output = await finished(tmp_path, "tools", "review", stdin="y\n\n\n", code=1)
    assert "No tools came from wiki" in output
    assert effects(config) == {
        "tracker.search": "read",
        "tracker.create": "write",
        "tracker.drop": "destructive",
    }


@pytest.mark.parametrize(
    "text",
    [
        BASE,
        BASE.rstrip(),
        BASE.replace("\n", "\r\n"),
        BASE + '[tools."tracker.search"] # Why.\ntier = "admin"\n\n# Next.\n[limits]\nsteps_per_turn = 9\n',
        BASE + '[tools."tracker.a"]\ntier = "admin"\n[limits]\n[tools."tracker.search"]\ntier = "admin"\n',
        BASE + '[tools]\n"tracker.search" = { tier = "admin" }\n',
        BASE + '[tools]\n"tracker.search".tier = "admin"\n',
        'tools = { "tracker.search" = { tier = "admin" } }\n' + BASE,
    ],
    ids=["none", "no-newline", "crlf", "table", "scattered", "inline", "dotted", "all-inline"],
)
def test_saving_changes_only_the_effects_however_the_file_is_written(config, text):
    config.write_bytes(text.encode())
    expected = tomllib.loads(text)
    for name, effect in {"tracker.search": "read", "tracker.create": "write"}.items():
        expected.setdefault("tools", {}).setdefault(name, {})["effect"] = effect
    save_effects(config, {"tracker.search": Effect.READ, "tracker.create": Effect.WRITE})
    saved = config.read_bytes().decode()
    assert tomllib.loads(saved) == expected
    assert saved.count("#") == text.count("#")
    assert saved.count("\r") == (saved.count("\n") if "\r" in text else 0)


def test_saving_keeps_a_link_and_the_permissions(tmp_path, config):
    real = tmp_path / "real.toml"
    real.write_text(BASE)
    real.chmod(0o640)
    config.symlink_to(real)
    save_effects(config, {"tracker.search": Effect.READ})
    assert config.is_symlink()
    assert (effects(real), real.stat().st_mode & 0o777) == ({"tracker.search": "read"}, 0o640)


def test_a_tool_named_like_a_glob_describes_only_itself(config):
    config.write_text(BASE)
    save_effects(config, {"tracker.*": Effect.READ})
    assert Policy(load(config)).rule_for("tracker.*", None).described
    assert not Policy(load(config)).rule_for("tracker.drop", None).described


def test_a_result_that_would_not_load_is_not_saved_and_the_answers_are_shown(tmp_path, config):
    config.write_text(text := BASE + '[tools."tracker.drop"]\nhold = "never"\n')
    with pytest.raises(SetupError, match=r'(?s)was not changed.*always held.*effect = "destructive"'):
        save_effects(config, {"tracker.drop": Effect.DESTRUCTIVE})
    assert config.read_text() == text
    assert list(tmp_path.iterdir()) == [config]
