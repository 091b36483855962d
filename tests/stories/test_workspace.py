"""Changing files, seeds, lasting workspaces and artifacts."""

import os
import shutil
import time

import pytest

from bot import folders
from bot.domain import voice
from bot.domain.people import Tier
from bot.domain.voice import artifacts as words
from bot.store.backup import backup, restore
from bot.tools.workspace import Workspace
from tests.audit.folder import on_disk
from tests.cli.command import finished
from tests.fakes.model import Call, Calls
from tests.needs import need
from tests.stories.test_files import picture
from tests.stories.test_shell import results, sh
from tests.stories.world import one_platform

LASTING = {"persona": "keeper", "personas": {"keeper": {"lasting_workspace": True}}}


def write(name, text):
    return Call("write_file", name=name, text=text)


def read(name):
    return Call("read_file", name=name)


def edit(name, old, new):
    return Call("edit_file", name=name, old=old, new=new)


@one_platform
async def test_files_are_edited_listed_and_searched_in_subfolders(team, world):
    talk = team.thread()
    found = await results(
        team,
        write("src/app.py", "a = 1\nb = 1\n"),
        edit("src/app.py", "= 1", "= 2"),
        edit("src/app.py", "c = 1", "c = 2"),
        edit("notes.txt", "one\ntwo", "one\nB = 2"),
        Call("search_files", text="b = "),
        Call("search_files", text="b = ", folder="src"),
        Call("list_files"),
        write("../out.txt", "x"),
        talk=talk,
        files={"notes.txt": b"\xef\xbb\xbfone\r\ntwo\r\n"},
    )
    assert "more than once" in found[1] and "not in the file" in found[2]
    assert found[4:6] == ["notes.txt:2: B = 2\nsrc/app.py:2: b = 1", "src/app.py:2: b = 1"]
    assert found[6] == "notes.txt (15 bytes)\nsrc/\nsrc/app.py (12 bytes)"
    assert await results(team, read("notes.txt"), talk=talk) == ["one\r\nB = 2\r\n"]
    assert not list(world.folder.rglob("out.txt"))

    await talk.say(team.ann, "!files")
    await talk.shows("src/app.py")
    await talk.say(team.ann, "!new")
    await team.settled()
    await talk.say(team.ann, "!files")
    await talk.shows(words.NONE)


@one_platform
async def test_what_a_command_makes_is_readable_and_never_stale(new_team, world):
    need(shutil.which("bwrap"), "bubblewrap")
    from docx import Document

    (seed := world.folder / "seed").mkdir()
    for word in "first", "other":
        document = Document()
        document.add_paragraph(f"The {word} plan")
        document.save(seed / f"{word}.docx")
    (seed / "red.png").write_bytes(picture())
    await world.start(workspace={"seed": "seed"})
    talk = new_team.thread()
    steps = read("first.docx"), sh("cp other.docx first.docx; cp red.png chart"), read("first.docx")
    found = await results(new_team, *steps, Call("search_files", text="plan"), read("chart"), talk=talk)
    assert "first plan" in found[0] and "other plan" in found[2]
    assert found[3].startswith("first.docx:1: The other plan")
    [shown] = talk.requests[-1].images

    await results(new_team, sh("echo gone > chart"), talk=talk)
    assert [image.data for image in talk.requests[-1].images] == [shown.data]


@one_platform
async def test_a_lasting_workspace_is_shared_in_its_place_and_forget_takes_a_threads_part(new_team, world):
    need(shutil.which("bwrap"), "bubblewrap")
    await world.start(**LASTING, tools={"tracker.search": {"effect": "egress"}})
    first = new_team.thread()
    second, elsewhere = new_team.thread(first.place), new_team.thread()
    steps = read("in.txt"), sh("cp /thread/in.txt notes.txt"), Call("list_files")
    found = await results(new_team, *steps, talk=first, files={"in.txt": b"plan"})
    assert "plan" in found[0] and "/thread/in.txt" in found[2]

    notes, attachment, _ = await results(
        new_team, read("notes.txt"), read("in.txt"), write("b", "b"), talk=second
    )
    assert "plan" in notes and "no file" in attachment
    assert "no file" in (await results(new_team, read("notes.txt"), talk=elsewhere))[0]
    await second.ask(new_team.ann, "Look it up", second.search("plan"))
    await second.card()  # What it read was untrusted.

    await first.say(new_team.ann, "!forget")
    await first.shows(voice.FORGOTTEN)
    assert [file.name for file in world.data.glob("files/lasting/*/workspace/*")] == ["b"]


@one_platform
async def test_what_was_written_for_members_is_out_of_reach_once_guests_can_read(new_team, world):
    await world.start(**LASTING)
    first = new_team.thread()
    await results(new_team, first.search("pay"), write("pay.txt", "salaries"), talk=first)

    await world.restart(places={new_team.fake.key(first.place): {"clearance": "guest"}})
    later = new_team.thread(first.place)
    missing, listed = await results(new_team, read("pay.txt"), Call("list_files"), talk=later)
    assert "no file" in missing and "thread's own" in listed and "pay" not in listed
    await first.say(new_team.ann, "!files")
    await first.shows(words.HIDDEN)


def test_expiry_spares_a_lasting_file_that_was_written_since(tmp_path):
    workspace = Workspace(tmp_path, 1, lasting="keeper", turn=1).entered(Tier.MEMBER)
    old, renewed = files = [workspace.root / name for name in ("old", "renewed")]
    for file in files:
        file.touch()
    os.utime(old, (0, 0))
    workspace.note(files)
    folders.release(tmp_path, 1, time.time() - 60)
    folders.erase(tmp_path, 1)
    assert list(workspace.root.iterdir()) == [renewed]


def test_a_long_list_fits_one_post_and_a_link_stays_one_link():
    lines = [words.line(f"*{n}*", f"https://example.com/{n}", n, 0) for n in range(100)]
    text = words.listing([*lines, words.line("x", "https://example.com/> [a](b)", 100, 0)])
    assert len(text) < 2000 and "of 101" in text
    assert r"\*99\* <https://example.com/99> (turn 99, " in text and r"\[a\](b)" in text


@one_platform
async def test_a_backup_takes_what_a_command_made_and_follows_no_link(team, world):
    need(shutil.which("bwrap"), "bubblewrap")
    if "database_url" in world.config:
        pytest.skip("backups are of SQLite")
    (outside := world.folder / "outside").mkdir()
    (outside / "secret.txt").write_text("salaries")
    made = f"ln -s {outside} door; ln -s {outside}/secret.txt link; mkfifo pipe; touch $'\\xff'; "
    await results(team, sh(made + "mkdir a; echo hi > a/run; chmod 700 a/run; touch -d @0 a/run; chmod 0 a"))
    backup(world.data, world.folder / "backup.zip")
    restore(world.folder / "backup.zip", copy := world.folder / "copy")
    [file] = (path for path in copy.glob("files/1/0/workspace/**/*") if not path.is_dir())
    assert (file.name, file.read_text(), os.access(file, os.X_OK)) == ("run", "hi\n", True)


@one_platform
async def test_erasing_a_person_takes_the_files_of_their_turns_from_a_shared_thread(team, world):
    talk = team.thread()
    await talk.exchange(team.bob, "Note mine", write("bob.txt", "nougat"), "Noted.")
    steps = write(".marzipan/a", "marzipan"), write("b", "marzipan"), Call("post_file", name="b")
    await results(team, *steps, talk=talk)
    await team.settled()
    await finished(world.folder, "erase", team.ann.key, "--yes")
    await team.settled()
    assert not on_disk(world.data, "marzipan")
    await talk.exchange(team.bob, "And mine?", read("bob.txt"), "Still there.")
    assert talk.results[-1] == "nougat"


@one_platform
async def test_two_threads_that_edit_one_lasting_file_at_once_lose_no_edit(new_team, world):
    await world.start(**LASTING)
    first = new_team.thread()
    talks = [first, new_team.thread(first.place)]
    marks = [[f"<{talk.tag[4:]}-{n}>" for n in range(8)] for talk in talks]
    await results(new_team, write("list", "".join(marks[0] + marks[1]) + "." * 200_000), talk=first)
    for talk, own in zip(talks, marks, strict=True):
        await talk.ask(new_team.ann, "Tick", Calls(*(edit("list", mark, "done") for mark in own)), "Ticked.")
    for talk in talks:
        await talk.shows("Ticked.")
    [file] = world.data.glob("files/lasting/*/workspace/list")
    assert file.read_text().rstrip(".") == "done" * 16
