"""The shell, on files, servers and processes that each test makes."""

import asyncio
import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from bot.config.load import load
from bot.domain import voice
from bot.domain.errors import SetupError
from bot.features import shell as feature
from tests.fakes.model import Call
from tests.needs import need
from tests.stories.talk import eventually
from tests.stories.world import one_platform


@pytest.fixture(autouse=True)
def _bubblewrap():
    need(shutil.which("bwrap"), "bubblewrap")


def sh(command):
    return Call("shell", command=command)


async def results(team, *steps, talk=None, **options):
    talk = talk or team.thread()
    done = f"Done {len(talk.requests)}."
    await talk.ask(team.ann, "Work", *steps, done, **options)
    await talk.shows(done)
    return talk.results[-len(steps) :]


def running(mark):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            found += [process.name] * (process / "cmdline").read_bytes().startswith(mark.encode())
        except OSError:
            continue
    return found


async def findings(feature, world):
    return [f"{f.verdict.value} {f.text}" async for f in feature.FEATURE.checkup(load(world.file), world.env)]


@one_platform
async def test_a_command_works_on_attachments_and_its_files_are_posted_and_listed(team):
    talk = team.thread()
    steps = (
        sh("mkdir out && sort in.txt | tee out/sorted.txt; echo oops >&2; exit 3"),
        Call("post_file", name="/workspace/out/sorted.txt"),
        Call("edit_file", name="out/sorted.txt", old="a", new="z"),
        sh("echo c >> out/sorted.txt; cat out/sorted.txt; echo x > .hidden; echo y > more.txt"),
    )
    found = await results(team, *steps, talk=talk, files={"in.txt": b"b\na\n"})
    assert found == ["a\nb\noops\n[Exit status 3]", "Posted.", "Saved as out/sorted.txt.", "z\nb\nc"]
    assert [post.files for post in talk.posts if post.files] == [{"sorted.txt": "a\nb\n"}]

    await talk.say(team.ann, "!files")
    listed = (await talk.shows("Made here")).text
    assert listed.count("out/sorted.txt (turn 1, ") == 1 and "more.txt" in listed
    assert "hidden" not in listed and "in.txt" not in listed


@one_platform
async def test_a_command_has_no_other_files_no_network_and_no_secrets(team, world):
    calls = []
    async with await asyncio.start_server(lambda _, writer: calls.append(writer), "127.0.0.1", 0) as server:
        port = server.sockets[0].getsockname()[1]
        await results(team, sh("echo salaries > pay.txt"))
        [pay] = world.data.rglob("pay.txt")
        files, network, env, user = await results(
            team,
            sh(f"cat {pay} {world.file} pay.txt; touch /made"),
            sh(f"echo hello > /dev/tcp/127.0.0.1/{port}"),
            sh("env; cat /proc/*/environ"),
            sh("id -u"),
        )
    assert files.count("No such file") == 3 and "Read-only" in files
    assert "refused" in network and not calls
    assert "HOME=/tmp" in env and not any(name in env for name in world.env)
    assert user != "0"


async def test_r1_a_stop_kills_grandchildren_and_the_next_message_works(team, world):
    talk = team.thread()
    mark = f"nap-{os.getpid()}-{talk.tag}"
    nap = f"bash -c 'trap \"\" TERM HUP; exec -a {mark} sleep 60'"
    await talk.ask(
        team.ann, "Work", sh(f"echo begun; (setsid {nap} &) >/dev/null 2>&1; ({nap} & wait) & wait")
    )
    await eventually(lambda: len(running(mark)) == 2)
    await talk.say(team.ann, "stop")
    await talk.shows("Stopped")
    assert not running(mark)

    await talk.exchange(team.ann, "Still there?", "Yes.")
    assert talk.results[0].startswith("begun\n[Stopped by a person")
    assert voice.outcome_unknown("shell") not in talk.texts


@one_platform
async def test_a_command_is_plain_bash_that_can_open_its_output_and_cannot_raise_its_limits(team):
    output, limits, broken = await results(
        team,
        sh("echo $0 $# >/dev/stdout\necho b >/dev/stderr # No newline"),
        sh("ulimit -u 129 2>/dev/null; ulimit -Hu; cat /proc/self/oom_score_adj"),
        sh("echo 'open"),
    )
    assert (output, limits) == ("bash 0\nb", "128\n1000")
    assert broken.endswith("[Exit status 2]") and "ulimit" not in broken


@one_platform
async def test_nothing_outlives_its_command(team):
    mark = f"nap-{os.getpid()}-left"
    assert await results(team, sh(f"(exec -a {mark} sleep 60) & echo left")) == ["left"]
    assert not running(mark)


@one_platform
async def test_memory_processes_and_output_are_limited(new_team, world):
    await world.start(shell={"memory_megabytes": 40, "processes": 12})
    hog = "(head -c 25M /dev/zero; sleep 9) | tail -c 25M"
    one, all, forks, output = await results(
        new_team,
        sh("head -c 60M /dev/zero | tail -c 60M | wc -c"),
        sh(f"{hog} & {hog}"),
        sh("sh -c 'for n in $(seq 30); do sleep 9 & done; echo all started'"),
        sh("echo first; head -c 20M /dev/zero | tr '\\0' x; echo last"),
    )
    assert "memory" in one and "too much memory" in all
    assert "fork" in forks and "all started" not in forks
    assert output.startswith("first") and output.endswith("last") and "bytes left out" in output
    assert len(output) < 20_000


@one_platform
async def test_time_is_limited(new_team, world):
    await world.start(shell={"timeout": "0.3s"})
    [result] = await results(new_team, sh("sleep 60"))
    assert "time limit" in result


@one_platform
async def test_a_full_workspace_takes_nothing_more_until_files_are_deleted(new_team, world):
    await world.start(workspace={"megabytes": 1, "files": 50})
    filled, more, written, freed, many = await results(
        new_team,
        sh("for n in 1 2; do head -c 700K /dev/zero > $n; done; sleep 9"),
        sh("echo x > 3; wc -c < 3"),
        Call("write_file", name="4", text="x"),
        sh("rm 1 2"),
        sh("touch $(seq 60); sleep 9"),
    )
    assert "filling the workspace" in filled and "filling the workspace" in many
    assert "over its quota" in more and "Exit status" in more and "is full" in written
    assert freed == "[No output]"


@one_platform
async def test_links_pipes_and_locked_folders_neither_leak_nor_hang_nor_survive_forget(team, world):
    (outside := world.folder / "outside").mkdir()
    (secret := outside / "secret.txt").write_text("salaries")
    talk = team.thread()
    made = f"ln -s {secret} link; ln -s {outside} door; mkfifo pipe; "
    made += "mkdir -p a/b; echo in > a/b/f; chmod 0 a/b/f a/b a"
    names = "link", "door/secret.txt", "pipe"
    tries = [
        *(Call(tool, name=name) for tool in ("read_file", "post_file") for name in names),
        *(Call("edit_file", name=name, old="sal", new="x") for name in names),
        Call("write_file", name="door/new.txt", text="x"),
        Call("list_files", folder="door"),
    ]
    _, *refusals = await results(team, sh(made), *tries, talk=talk)
    assert all("not followed" in refusal or "not a regular file" in refusal for refusal in refusals)

    deep = sh("mkdir -p $(printf 'd/%.0s' $(seq 1200)); chmod 0 a .")
    steps = Call("search_files", text="salaries"), Call("read_file", name="a/b/f")
    found = await results(team, *steps, Call("write_file", name="link", text="mine"), deep, talk=talk)
    assert found[:3] == ["No match.", "in\n", "Saved as link."]

    await talk.say(team.ann, "!forget")
    await talk.shows(voice.FORGOTTEN)
    assert not list((world.data / "files").iterdir())
    assert list(outside.iterdir()) == [secret] and secret.read_text() == "salaries"


@one_platform
async def test_network_is_a_choice_that_takes_a_card(new_team, world):
    def greet(_, writer):
        writer.write(b"hello")
        writer.close()

    await world.start(shell={"network": True})
    talk = new_team.thread()
    async with await asyncio.start_server(greet, "127.0.0.1", 0) as server:
        port = server.sockets[0].getsockname()[1]
        await talk.ask(new_team.ann, "Work", sh(f"cat < /dev/tcp/127.0.0.1/{port}"), "Done.")
        await (await talk.card()).press(new_team.olga, "Approve")
        await talk.shows("Done.")
    assert "hello" in talk.results[0]


@one_platform
async def test_a_mount_is_read_only_and_what_it_holds_is_untrusted(new_team, world):
    (docs := world.folder / "docs").mkdir()
    (docs / "a.txt").write_text("from the wiki")
    await world.start(shell={"mounts": {"docs": {"path": "docs"}}})
    talk = new_team.thread()
    await talk.ask(new_team.ann, "Work", sh("cat /mnt/docs/a.txt; touch /mnt/docs/b"), sh("true"), "Done.")
    await talk.card()
    assert "from the wiki" in talk.results[0] and "Read-only" in talk.results[0]

    world.configure(shell={"mounts": {"docs": {"path": "."}}})
    with pytest.raises(SetupError, match="would expose"):
        await findings(feature, world)


def stand_in(world, name, script):
    (program := world.folder / "bin" / name).parent.mkdir(exist_ok=True)
    program.write_text(script)
    program.chmod(0o755)
    world.env["PATH"] = str(program.parent)


@one_platform
async def test_with_no_sandbox_there_is_no_shell_and_doctor_says_why(new_team, world):
    assert await findings(feature, world) == ["ok bubblewrap can start a sandbox for the shell."]
    world.env["PATH"] = str(world.folder / "bin")
    assert "warn There is no shell tool: bubblewrap is not installed" in (await findings(feature, world))[0]
    stand_in(world, "bwrap", "#!/bin/sh\necho No permission >&2\nexit 1\n")
    assert "cannot start a sandbox (No permission)" in (await findings(feature, world))[0]

    await world.start()
    [result] = await results(new_team, sh("true"))
    assert "no tool named shell" in result


ENGINE = f"""#!{sys.executable} -IS
import json, os, sys, time
with open(sys.argv[0] + ".log", "a") as log:
    print(json.dumps([sys.argv[1:], list(os.environ)]), file=log)
print("from the container", flush=True)
time.sleep(60 * (sys.argv[-1] == "sleep 60"))
"""


@one_platform
@pytest.mark.parametrize("engine", ["docker", "podman"])
async def test_a_container_is_started_locked_down_and_removed_on_stop(new_team, world, engine):
    stand_in(world, engine, ENGINE)
    await world.start(shell={"runner": engine, "image": "tools:1"})
    talk, log = new_team.thread(), world.folder / "bin" / f"{engine}.log"
    assert await results(new_team, sh("echo 'a b'"), talk=talk) == ["from the container"]
    await talk.ask(new_team.ann, "More", sh("sleep 60"))
    await eventually(lambda: "sleep 60" in log.read_text())
    await talk.say(new_team.ann, "stop")
    await talk.shows("Stopped")

    (probe, _), (run, env), (slow, _), (removal, _) = map(json.loads, log.read_text().splitlines())
    assert probe == ["image", "inspect", "tools:1"] and run[-4:] == ["bash", "-c", "--", "echo 'a b'"]
    assert {"--network=none", "--read-only", "--cap-drop=ALL", "--memory=1024m", "--pids-limit=128"} < set(
        run
    )
    mount = f'--mount=type=bind,"source={world.data}/files/1/0/workspace",target=/workspace'
    assert [word for word in run if word.startswith("--mount")] == [mount]
    assert set(env) & set(world.env) == {"PATH"}
    assert removal[:2] == ["rm", "--force"] and f"--name={removal[-1]}" in slow


@one_platform
async def test_what_a_cut_off_command_copied_from_a_mount_stays_with_members(new_team, world):
    (docs := world.folder / "docs").mkdir()
    (docs / "pay.txt").write_text("salaries")
    await world.start(shell={"mounts": {"docs": {"path": "docs"}}}, limits={"drain_seconds": 0.01})
    talk = new_team.thread()
    await talk.ask(new_team.ann, "Work", sh("cp /mnt/docs/pay.txt .; sleep 30"), "Cut off.")
    await eventually(lambda: list(world.data.rglob("pay.txt")))
    await world.restart()
    await talk.shows("Cut off.")

    await world.restart(places={new_team.fake.key(talk.place): {"clearance": "guest"}})
    assert "no file" in (await results(new_team, Call("read_file", name="pay.txt"), talk=talk))[0]
