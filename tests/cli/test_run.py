import asyncio
import signal

import pytest

from tests.cli.command import finished, started
from tests.fakes.model import FakeModel, Say, Stall
from tests.fakes.slack import FakeSlack


@pytest.fixture
async def team(tmp_path):
    async with FakeSlack() as slack, FakeModel() as model:
        owner, place = slack.add_person("Owner"), slack.add_channel()
        people = f'\n[people]\nowner = ["{slack.key(owner)}"]\n'
        (tmp_path / "threadhand.toml").write_text(model.config + slack.config + people)
        yield slack, model, owner, place
        assert not slack.violations + model.violations


async def test_sigterm_drains_and_a_backup_taken_while_running_restores(tmp_path, team):
    slack, model, owner, place = team
    model.script(Stall(Say("Finished."), until := asyncio.Event()))
    async with started(tmp_path, "run", env=slack.env | model.env) as engine:
        await slack.until(lambda: slack.online, 60)
        asked = await slack.say(owner, place, "work", mention=True)
        await model.until(lambda: model.requests)
        assert "Backed up" in await finished(tmp_path, "backup", "saved")
        assert "running" in await finished(tmp_path, "restore", "saved", code=1)
        engine.process.terminate()
        await engine.shows("Stopping")
        until.set()
        assert await engine.exit_code() == 0
    await slack.post_with("Finished.", place, asked.id)
    assert "What was there before is now in" in await finished(tmp_path, "restore", "saved")
    assert not (tmp_path / "saved").stat().st_mode & 0o077


async def test_a_second_signal_does_not_wait_for_the_drain(tmp_path, team):
    slack, model, owner, place = team
    model.script(Stall(Say("Never said.")))
    async with started(tmp_path, "run", env=slack.env | model.env) as engine:
        await slack.until(lambda: slack.online, 60)
        await slack.say(owner, place, "work", mention=True)
        await model.until(lambda: model.requests)
        engine.process.send_signal(signal.SIGINT)
        await engine.shows("Stopping")
        engine.process.send_signal(signal.SIGINT)
        assert await engine.exit_code() == 130
