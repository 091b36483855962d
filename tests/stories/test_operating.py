"""Starting, stopping and backing up."""

import asyncio
import sqlite3
from contextlib import closing

import pytest

from bot.cli.archive import backup, restore
from bot.domain.errors import SetupError
from tests.stories.runners import Process
from tests.stories.talk import eventually
from tests.stories.world import one_platform, opened


async def refusal(world, **changes):
    world.configure(**changes)
    with pytest.raises(SetupError) as error:
        await asyncio.wait_for(world.bot.build().run(), 20)
    return str(error.value)


async def test_a_second_engine_is_refused_a_backup_works_and_sigterm_drains(tmp_path, tracker):
    async with opened(tmp_path, tracker, Process) as world:
        await world.start()
        work = []
        for team in world.teams.values():
            talk = team.thread()
            gate = talk.gate("slow_write")
            await talk.ask(team.ann, "Deploy", gate.call, "Deployed.")
            await gate.reached()
            work.append((talk, gate))

        code, said = await world.bot.command("run")
        assert code == 1 and "Another Threadhand is running" in said
        assert [fake.calls["connect"] for fake in world.platforms] == [1, 1]
        code, said = await world.bot.command("backup", tmp_path / "backup.zip")
        assert code == 0 and (tmp_path / "backup.zip").exists(), said

        world.bot.process.terminate()
        await eventually(lambda: "Stopping" in world.bot.log)
        for _, gate in work:
            gate.open()
        await world.bot.exited()
        for talk, _ in work:
            assert [post.text for post in talk.posts] == ["Deployed."]


async def test_a_config_mistake_names_the_file_the_key_and_the_fix(tmp_path, tracker):
    async with opened(tmp_path, tracker, Process) as world:
        world.configure(limits={"step_per_turn": 3})
        code, said = await world.bot.command("run")
        assert code == 1
        assert all(part in said for part in ("threadhand.toml", "limits.step_per_turn", "steps_per_turn"))


@one_platform
async def test_work_that_outlasts_the_drain_goes_on_at_the_next_start(new_team, world):
    await world.start(limits={"drain_seconds": 0.1})
    talk = new_team.thread()
    gate = talk.gate()
    await talk.ask(new_team.ann, "Look into it", *[gate.call] * 5, "For Ann.")
    for attempt in 1, 2, 3, 4:  # A deploy is not a crash, so no number of them sets a message aside.
        await gate.reached(attempt)
        await world.restart()
    await talk.marked(await talk.ask(new_team.bob, "Me next", "For Bob."))
    gate.open()
    await new_team.settled()
    assert talk.texts == ["For Ann.", "For Bob."]


@one_platform
@pytest.mark.parametrize(
    ("changes", "hint"),
    [
        ({"people": {"owner": []}}, "owner"),
        ({"model": {"name": "fake-modle"}}, "fake-model"),
        ({"mcp": {"tracker": {"command": ["./no-such-server"]}}}, "mcp.tracker.command"),
        ({"data_dir": "calls.jsonl/data"}, "data_dir"),
    ],
    ids=["no owner", "unknown model", "required server", "data folder"],
)
async def test_preflight_says_what_to_change_before_it_connects(new_team, world, changes, hint):
    assert hint in await refusal(world, **changes)
    assert new_team.fake.calls["connect"] == 0


@one_platform
async def test_a_server_that_is_not_required_may_be_missing(new_team, world):
    await world.start(mcp={"wiki": {"command": ["./no-such-server"]}})
    talk = new_team.thread()
    await talk.exchange(new_team.ann, "Look it up", talk.search("login"), "Found.")
    assert talk.ran == ["search login"] and "mcp.wiki.command" in world.bot.log


async def test_a_bad_key_or_token_is_named(new_team, world):
    good = dict(world.env)
    for variable in good:
        world.env = good | {variable: good[variable] + "-stale"}
        said = await refusal(world)
        assert variable in said and "-stale" not in said


async def test_a_missing_scope_or_intent_is_named(new_team, world):
    if new_team.fake.name == "slack":
        new_team.fake.scopes.remove("chat:write")
        assert "chat:write" in await refusal(world)
    else:
        new_team.fake.message_content = False
        assert "Message Content Intent" in await refusal(world)


@one_platform
async def test_a_database_from_a_newer_release_is_refused_untouched(team, world):
    await world.stop()
    with closing(sqlite3.connect(file := world.data / "threadhand.db")) as database, database:
        database.execute("UPDATE threadhand_version SET version_num = '9999'")
    before = file.read_bytes()
    assert "newer Threadhand" in await refusal(world)
    assert file.read_bytes() == before


async def test_a_backup_taken_while_running_brings_back_conversations_and_cards(team, world):
    talk = team.thread()
    await talk.exchange(team.ann, "The codeword is marzipan", "Noted.")
    await talk.ask(team.ann, "File it", talk.create("Fix the login"), "Filed.")
    card = await talk.card()
    await team.settled()
    backup(world.file, world.folder / "backup.zip")
    await world.stop()

    world.configure(data_dir="another-disk")
    restore(world.file, world.folder / "backup.zip")
    await world.start()
    await card.press(team.olga, "Approve")
    await team.settled()
    assert talk.texts == ["Noted.", card.post.text, "Filed."]
    assert "marzipan" in talk.requests[-1].text
    assert talk.ran == ["create Fix the login"]
