"""The scripted demo with no terminal is in test_install.py."""

import pytest

from tests.cli.command import finished, started
from tests.fakes.model import Call, FakeModel, Say


async def test_on_a_terminal_the_person_approves_and_goes_on_chatting(tmp_path):
    async with started(tmp_path, "demo", tty=True, env={"TMPDIR": str(tmp_path)}) as demo:
        await demo.shows("The model is scripted")
        for step in ("1/5", "2/5", "3/5"):
            await demo.shows(step)
            await demo.shows("(press Enter)")
            await demo.press("\r")
        await demo.shows("type /approve")
        await demo.press("/approve\r")
        await demo.shows("Opened T-104")
        await demo.shows("Your turn")
        await demo.press("anything on passwords or emails?\r")
        await demo.shows("T-103 Password reset")
        await demo.press("\x04")
        assert await demo.exit_code() == 0
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("api", "vendor", "path", "name"),
    [
        ("anthropic", "ANTHROPIC", "", "claude-sonnet-5-6"),
        ("openai-responses", "OPENAI", "/v1", "gpt-6.2-sol"),
    ],
)
async def test_an_api_key_brings_a_real_model(tmp_path, api, vendor, path, name):
    async with FakeModel(api) as model:
        model.models.append(name)
        search, create = Call("tracker__search", query=""), Call("tracker__create", title="Coupons")
        model.script(search, Say("Two things."), create, Say("Filed."), search, Say("Four are open."))
        output = await finished(tmp_path, "demo", env={**model.env, f"{vendor}_BASE_URL": model.url + path})
        assert f"The model is {name}" in output
        assert "Four are open." in output
        assert "Coupons" in model.requests[-1].last
        assert not model.violations


async def test_a_step_that_does_not_happen_fails_the_demo(tmp_path):
    async with FakeModel() as model:
        (tmp_path / "mine.toml").write_text(model.config)
        output = await finished(tmp_path, "demo", "--config", "mine.toml", env=model.env, code=1)
    assert "did not happen: tracker.search" in output
    assert "✓" not in output
