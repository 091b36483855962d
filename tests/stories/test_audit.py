"""What the audit trail says after the engine has worked, read beside it by the real command."""

import json
import stat

from tests.cli.command import finished
from tests.fakes.model import Call
from tests.stories.runners import Process
from tests.stories.world import one_platform, opened


async def trail(world, *filters):
    output = await finished(world.folder, "audit", "--format", "jsonl", *filters)
    return json.loads(f"[{output.replace('} {', '},{')}]")


@one_platform
async def test_the_trail_tells_who_asked_who_decided_what_ran_and_how_it_ended(team, world):
    talk = team.thread()
    await talk.ask(team.ann, "File it", talk.search("login"), talk.create("Fix the login"), "Filed.")
    await (await talk.card()).press(team.olga, "Approve")
    await talk.shows("Filed.")
    await talk.exchange(team.ann, "Drop it", talk.drop("users"), Call("made_up_tool"), "I may not.")
    await talk.ask(team.ann, "One more", talk.create("Spam"), "Not filed.")
    await (await talk.card()).press(team.omar, "Deny")
    await talk.shows("Not filed.")

    entries = await trail(world)
    assert [(entry["kind"], entry["person"], entry["tool"]) for entry in entries] == [
        ("done", team.ann.key, "tracker.search"),
        ("held", team.ann.key, "tracker.create"),
        ("approved", team.olga.key, "tracker.create"),
        ("started", team.ann.key, "tracker.create"),
        ("done", team.ann.key, "tracker.create"),
        ("refused", team.ann.key, "tracker.drop"),
        ("not_run", team.ann.key, None),
        ("held", team.ann.key, "tracker.create"),
        ("denied", team.omar.key, "tracker.create"),
        ("not_run", team.ann.key, "tracker.create"),
    ]
    assert entries[3]["content"]["arguments"] == {"title": f"Fix the login {talk.tag}"}
    assert all(entries[n]["content"]["reason"] for n in (0, 1, 5))
    assert len({entry["action"] for entry in entries[1:5]}) == 1
    assert "tracker.create 2 1 1 0 0 0 50%" in await finished(world.folder, "audit", "report")


@one_platform
async def test_forget_cannot_hide_an_approved_write(team, world):
    talk = team.thread()
    note = Call("write_file", name="note.txt", text="marzipan")
    await talk.ask(team.ann, "Do it", talk.search("marzipan"), note, talk.create("Pay Ann"), "Filed.")
    await (await talk.card()).press(team.olga, "Approve")
    await talk.shows("Filed.")
    assert talk.results[1] and (world.data / "files").is_dir()
    await talk.say(team.ann, "!forget")
    await team.settled()

    entries = await trail(world)
    assert "Pay Ann" in str(entries) and "marzipan" not in str(entries)
    assert (entries[-1]["kind"], entries[-1]["person"]) == ("forgotten", team.ann.key)
    assert "intact" in await finished(world.folder, "audit", "verify")


async def test_data_backups_and_restored_data_are_for_their_owner_only(tracker, tmp_path):
    def open_to_others(*paths):
        return [path for path in paths if stat.S_IMODE(path.stat().st_mode) & 0o077]

    archive, elsewhere = tmp_path / "backup.zip", tmp_path / "elsewhere"
    async with opened(tmp_path, tracker, Process, ["slack"]) as world:
        await world.start()
        team = world.teams["slack"]
        talk = team.thread()
        await talk.ask(team.ann, "Look", "Seen.", files={"a.txt": b"marzipan"})
        await talk.shows("Seen.")
        await finished(tmp_path, "backup", archive)
        data = list(world.data.rglob("*"))
        assert {"threadhand.db-wal", "threadhand.db-shm", "readable", "a.txt"} <= {path.name for path in data}
        assert not open_to_others(world.data, *data, archive)

    elsewhere.mkdir()
    (elsewhere / "threadhand.toml").write_text(world.file.read_text())
    await finished(elsewhere, "restore", archive)
    restored = list((elsewhere / "data").rglob("*"))
    assert "a.txt" in {path.name for path in restored} and not open_to_others(elsewhere / "data", *restored)
