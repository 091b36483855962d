"""Real work on MCP's reference servers, through `threadhand run`. docs/mcp.md says how to install them."""

import shutil
import subprocess

import pytest

from tests.fakes.model import Call
from tests.stories.runners import Process
from tests.stories.world import opened

EVERYTHING, FILES, GIT = (shutil.which(f"mcp-server-{name}") for name in ("everything", "filesystem", "git"))
pytestmark = pytest.mark.skipif(
    not (EVERYTHING and FILES and GIT), reason="needs mcp-server-everything, -filesystem and -git on the PATH"
)


@pytest.fixture
async def world(tmp_path, tracker):
    async with opened(tmp_path, tracker, Process, ["slack"]) as world:
        yield world


async def result(talk, person, tool, **arguments):
    await talk.exchange(person, "Go on", Call(tool, **arguments), f"Step {len(talk.requests)} is done.")
    return talk.results[-1]


async def test_git_commits_once_an_owner_approves(world, tmp_path):
    def git(*words):
        return subprocess.check_output(["git", "-C", repo, *words], text=True)

    (repo := tmp_path / "repo").mkdir()
    (repo / "notes.txt").write_text("hello\n")
    git("init", "-q")
    git("add", ".")
    await world.start(mcp={"git": {"command": [GIT, "--repository", str(repo)], "trust_annotations": True}})
    team = world.teams["slack"]
    talk = team.thread()
    assert "notes.txt" in await result(talk, team.ann, "git__git_status", repo_path=str(repo))
    await talk.ask(
        team.ann, "Commit", Call("git__git_commit", repo_path=str(repo), message="Add notes"), "In."
    )
    await (await talk.card()).press(team.olga, "Approve")
    await talk.shows("In.")
    assert git("log", "--format=%s") == "Add notes\n"


async def test_the_filesystem_server_sees_only_its_conversations_files(world):
    files = {"command": [FILES, "${WORKSPACE}"], "workspace": True}
    await world.start(mcp={"files": files}, tools={"files.*": {"effect": "local"}})
    team = world.teams["slack"]
    anns, bobs = team.thread(), team.thread()
    await result(anns, team.ann, "files__write_file", path="plan.txt", content="Ann's plan")
    assert "Ann's plan" in await result(anns, team.ann, "read_file", name="plan.txt")
    assert "plan.txt" not in await result(bobs, team.bob, "files__list_directory", path=".")
    [plan] = world.data.glob("**/workspace/plan.txt")
    assert "Access denied" in await result(bobs, team.bob, "files__read_text_file", path=str(plan))


async def test_everything(world):
    await world.start(mcp={"all": {"command": [EVERYTHING]}}, tools={"all.*": {"effect": "read"}})
    team = world.teams["slack"]
    talk, ann = team.thread(), team.ann
    assert "is 5" in await result(talk, ann, "all__get-sum", a=2, b=3)
    assert "Picture, 20 x 20" in await result(talk, ann, "all__get-tiny-image")
    assert "humidity" in await result(talk, ann, "all__get-structured-content", location="Chicago")
    assert "[link to" in await result(talk, ann, "all__get-resource-links", count=2)
    uri = (await result(talk, ann, "all__list_resources")).partition("demo://")[2].split()[0]
    assert "Everything" in await result(talk, ann, "all__read_resource", uri=f"demo://{uri}")
    assert "SLACK" not in await result(talk, ann, "all__get-env")
    await talk.ask(ann, "Wait", Call("all__trigger-long-running-operation", duration=8, steps=8), "Waited.")
    await talk.shows(" of 8")
    await talk.shows("Waited.")
    await talk.ask(ann, "Ask me", Call("all__trigger-elicitation-request"), "Asked.")
    await (await talk.panel("Skip")).press(ann, "Skip")
    await talk.shows("Asked.")
    assert "declined" in talk.results[-1]
