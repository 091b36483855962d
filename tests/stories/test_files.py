"""Files in and out."""

import io

from PIL import Image

from bot.documents import MAX_BYTES
from bot.domain import voice
from tests.documents.samples import sheet
from tests.fakes.model import Call
from tests.fakes.platform import SIGN_IN
from tests.stories.test_schedules import report, schedule, soon
from tests.stories.world import one_platform


def picture(colour="red"):
    out = io.BytesIO()
    Image.new("RGB", (40, 30), colour).save(out, "PNG")
    return out.getvalue()


async def test_t5_of_three_files_two_arrive_and_the_person_is_told_of_the_third(team, world):
    talk = team.thread()
    files = {"sales.csv": b"region;total\nnorth;12\n", "plan.pdf": SIGN_IN, "chart.png": picture()}
    await talk.ask(team.ann, "Look", Call("read_file", name="sales.csv"), "North has 12.", files=files)
    await talk.shows("North has 12.")

    first = talk.requests[0]
    assert 'Attached file "sales.csv"' in first.text and "north;12" not in first.text
    assert len(first.images) == 1 and "plan.pdf" in first.text
    assert talk.results == ["region;total\nnorth;12\n"]
    assert "plan.pdf" in talk.texts[0] and "sign-in" in talk.texts[0]

    await world.restart()
    await talk.exchange(team.ann, "And the chart?", "It is red.")
    assert talk.requests[-1].images[0].data == first.images[0].data


async def test_a_file_steers_too(team):
    talk = team.thread()
    gate = talk.gate()
    await talk.ask(team.ann, "Look into it", gate.call, Call("read_file", name="log.txt"), "Done.")
    await gate.reached()
    await talk.marked(await talk.say(team.ann, "this too", files={"log.txt": b"disk full"}))
    gate.open()
    await talk.shows("Done.")
    assert talk.results[-1] == "disk full" and talk.texts == ["Done."]


async def test_a_file_sent_while_the_bot_was_down_is_read(team, world):
    talk = team.thread()
    await world.stop()
    await talk.ask(team.ann, "Look", Call("read_file", name="a.txt"), "Read.", files={"a.txt": b"late"})
    await world.start()
    await talk.shows("Read.")
    assert talk.results == ["late"]


async def test_a_file_past_the_limit_is_refused_unread(team):
    talk = team.thread()
    await talk.ask(team.ann, "Look", "I cannot.", files={"huge.txt": bytes(MAX_BYTES + 1)})
    await talk.shows("I cannot.")
    assert "huge.txt" in talk.texts[0] and "25 MB" in talk.texts[0]
    assert not team.fake.calls["download"]


@one_platform
async def test_a_long_file_is_read_page_by_page(team):
    talk, text = team.thread(), "".join(f"línea {number}\n" for number in range(3000))
    pages = [Call("read_file", name="long.txt", offset=offset) for offset in (0, 19_800)]
    await talk.ask(team.ann, "Read it", *pages, "Read.", files={"long.txt": text.encode()})
    await talk.shows("Read.")
    first, _, footer = talk.results[0].rpartition("\n")
    assert first + talk.results[1] == text and 'read_file(name="long.txt", offset=19800)' in footer


@one_platform
async def test_a_name_reaches_no_other_file(team, world):
    mine, theirs = team.thread(), team.thread()
    await theirs.ask(team.bob, "Keep", "Kept.", files={"pay.txt": b"salaries"})
    await theirs.shows("Kept.")
    names = ["pay.txt", "../../1/workspace/pay.txt", str(world.file), "..", "/"]
    files = {"../../up.txt": b"up"}
    await mine.ask(team.ann, "Peek", *(Call("read_file", name=name) for name in names), "No.", files=files)
    await mine.shows("No.")
    assert mine.results == ["This conversation has no file of that name."] * len(names)
    assert {file.parent.name for file in world.folder.rglob("*up.txt")} == {"workspace"}


async def test_the_model_writes_and_posts_a_file_and_forget_erases_it(team, world):
    talk = team.thread()
    write = Call("write_file", name="out.csv", text="a,b\n1,2\n")
    steps = write, write, Call("post_file", name="out.csv"), Call("post_file", name="in.png"), "There."
    await talk.ask(team.ann, "Export it", *steps, files={"in.png": picture()})
    await talk.shows("There.")
    assert talk.results[:2] == ["Saved as out.csv."] * 2
    assert [p.files for p in talk.posts if p.files] == [{"out.csv": "a,b\n1,2\n"}, {"in.png": picture()}]

    await talk.say(team.ann, "!forget")
    await talk.shows(voice.FORGOTTEN)
    assert not list((world.data / "files").iterdir())


@one_platform
async def test_a_forgotten_picture_does_not_come_back_under_the_same_name(team):
    talk = team.dm(team.ann)
    for colour in "red", "blue":
        asked = await talk.ask(team.ann, "Look", f"It is {colour}.", files={"image.png": picture(colour)})
        await talk.shows(f"It is {colour}.")
        await team.fake.change(asked, None)
        await team.settled()
    assert talk.requests[1].images[0].data != talk.requests[0].images[0].data


@one_platform
async def test_a_stop_ends_the_reading_of_files_and_leaves_none(team, world):
    talk, slow = team.dm(team.ann), sheet('<row><c s="0"/></row>' * 1_000_000)
    await talk.ask(team.ann, "Look", files={"a.txt": b"a", **{f"{n}.xlsx": slow for n in range(9)}})
    await team.fake.until(lambda: team.fake.calls["download"] == 2)
    await talk.say(team.ann, "stop")
    await talk.exchange(team.ann, "Never mind", "Fine.")
    assert team.fake.calls["download"] <= 3 and not list(world.data.glob("files/*/*/*/*"))


@one_platform
async def test_a_reports_file_follows_the_report(new_team, world):
    talk = new_team.thread()
    talk.plan(Call("write_file", name="r.csv", text="a"), Call("post_file", name="r.csv"), "The report.")
    schedule(world, talk, new_team.ann, at=soon(world, -1))
    await world.start()
    await report(talk, "The report.")
    await new_team.settled()
    assert [post.files for post in talk.posts if post.files] == [{"r.csv": "a"}]


@one_platform
async def test_a_file_that_is_queued_behind_new_lands_in_the_fresh_workspace(team):
    talk = team.thread()
    gate = talk.gate()
    await talk.ask(team.ann, "Look into it", gate.call, "Done.", Call("read_file", name="a.txt"), "Read.")
    await gate.reached()
    await talk.say(team.ann, "!new")
    await talk.marked(await talk.say(team.ann, "Read this", files={"a.txt": b"fresh"}))
    gate.open()
    await talk.shows("Read.")
    assert talk.results == ["fresh"]
