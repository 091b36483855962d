"""Threadhand as a user gets it: installed outside the checkout, with no development dependencies."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.cli.command import finished, started
from tests.fakes.model import FakeModel, Say
from tests.fakes.slack import FakeSlack
from tests.needs import need

ROOT = Path(__file__).parents[2]

pytestmark = pytest.mark.timeout(300)


def call(*command, cwd=ROOT, **env):
    done = subprocess.run(command, cwd=cwd, env=os.environ | env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as one commit, so that uncommitted changes are tested too."""
    need(shutil.which("uv") and shutil.which("git") and (ROOT / ".git").exists(), "uv and a git checkout")
    copy = tmp_path_factory.mktemp("repository")
    for name in call("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0"):
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false")
    for arguments in (["init"], ["add", "."], [*identity, "commit", "-m", "Snapshot"]):
        call("git", *arguments, cwd=copy)
    return copy


@pytest.fixture(scope="module")
def environment(repository, tmp_path_factory):
    """The locked runtime dependencies, which uv already has in its cache."""
    folder = tmp_path_factory.mktemp("environment")
    sync = ("uv", "sync", "--frozen", "--no-dev", "--no-install-project")
    call(*sync, cwd=repository, UV_PROJECT_ENVIRONMENT=str(folder))
    return folder


def install(source, environment):
    call("uv", "pip", "install", "--python", environment, "--reinstall-package", "threadhand", source)
    return (environment / "bin" / "threadhand",)


async def test_from_a_git_url_it_has_its_template_and_migrations(repository, environment, tmp_path):
    program = install(f"git+{repository.as_uri()}", environment)
    await finished(tmp_path, "init", "--api", "anthropic", "--model", "m", "--slack", program=program)
    assert "acts as slack:U01" in await finished(tmp_path, "token", "create", "slack:U01", program=program)


async def test_a_wheel_plays_the_demo_and_answers_in_slack(
    repository, environment, tmp_path_factory, tmp_path
):
    dist = tmp_path_factory.mktemp("dist")
    call("uv", "build", "--out-dir", dist, cwd=repository)
    program = install(next(dist.glob("*.whl")), environment)
    output = await finished(tmp_path, "demo", program=program, env={"TMPDIR": str(tmp_path)})
    assert "The model is scripted" in output
    assert output.count("✓") == 5
    assert "T-104 Coupon codes" in output.partition("A schedule reports")[2]
    assert not list(tmp_path.iterdir())

    async with FakeSlack() as slack, FakeModel() as model:
        owner, place = slack.add_person("Owner"), slack.add_channel()
        people = f'\n[people]\nowner = ["{slack.key(owner)}"]\n'
        (tmp_path / "threadhand.toml").write_text(model.config + slack.config + people)
        model.script(Say("Hello from the package."))
        async with started(tmp_path, "run", program=program, env=slack.env | model.env) as engine:
            await slack.until(lambda: slack.online, 90)
            asked = await slack.say(owner, place, "hello", mention=True)
            await slack.post_with("Hello from the package.", place, asked.id)
            engine.process.terminate()
            assert await engine.exit_code() == 0
        assert not slack.violations + model.violations
