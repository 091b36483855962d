"""Deleted messages, retention and `threadhand erase`. The proof is a search of the data folder's bytes."""

import asyncio
import io

from PIL import Image

from bot.domain import voice
from tests.audit.folder import on_disk
from tests.cli.command import finished
from tests.fakes.model import Call, Say
from tests.stories.talk import eventually
from tests.stories.world import HOUR, one_platform

DAY = 24 * HOUR


def picture(colour):
    out = io.BytesIO()
    Image.new("RGB", (40, 30), colour).save(out, "PNG")
    return out.getvalue()


async def test_a_deleted_message_leaves_the_transcript_its_files_and_its_summaries(team, world):
    talk = team.thread()
    talk.summariser = lambda seen: Say(f"Gist: {seen.messages[-1].text}")
    files = {"marzipan.csv": b"sweet;price\nmarzipan;12\n"}
    message = await talk.ask(team.ann, "The codeword is marzipan", "Noted.", files=files)
    await talk.shows("Noted.")
    await talk.exchange(team.ann, "And I like nougat", "So do I.")
    await talk.say(team.ann, "!compact")
    await talk.shows(voice.COMPACTED)
    await talk.exchange(team.ann, "Where were we?", "At the gist.")
    assert "marzipan" in talk.requests[-1].text and on_disk(world.data, "marzipan;12")

    await team.fake.change(message, None)
    await team.settled()
    assert not on_disk(world.data, "marzipan")
    await team.fake.redeliver(message)
    await talk.exchange(team.ann, "And now?", "Only nougat.")
    assert "marzipan" not in talk.requests[-1].text and "nougat" in talk.requests[-1].text


async def test_a_deleted_post_from_before_the_bot_joined_goes_too(team, world):
    talk = team.thread()
    await talk.say(team.bob, "A thread")
    message = await talk.say(team.bob, "The codeword is marzipan")
    await talk.exchange(team.ann, "Catch up", "Caught up.")
    assert "marzipan" in talk.requests[-1].text
    await team.fake.change(message, None)
    await team.settled()
    assert not on_disk(world.data, "marzipan")


@one_platform
async def test_a_message_deleted_during_its_turn_goes_after_it_and_its_card_still_works(team, world):
    talk = team.thread()
    await talk.exchange(team.ann, "Hello", "Hello, Ann.")
    gate = talk.gate()
    message = await talk.ask(team.ann, "File it, marzipan", gate.call, talk.create("Fix the login"), "Filed.")
    await gate.reached()
    await team.fake.change(message, None)
    await team.heard()
    gate.open()
    card = await talk.card()
    await team.settled()
    assert not on_disk(world.data, "marzipan")
    await card.press(team.olga, "Approve")
    await talk.shows("Filed.")
    assert "marzipan" not in talk.requests[-1].text and talk.ran[-1] == "create Fix the login"


@one_platform
async def test_a_deleted_picture_is_not_shown_in_place_of_the_next_one_of_its_name(team):
    talk = team.dm(team.ann)
    message = await talk.ask(team.ann, "Look", "Red.", files={"image.png": picture("red")})
    await talk.shows("Red.")
    await team.fake.change(message, None)
    await team.settled()
    await talk.ask(team.ann, "Look again", "Blue.", files={"image.png": picture("blue")})
    await talk.shows("Blue.")
    (red,), (blue,) = (request.images for request in talk.requests)
    assert red.data != blue.data


@one_platform
async def test_retention_takes_idle_threads_and_the_old_part_of_a_dm(new_team, world):
    team, world.clock.behind = new_team, 40 * DAY
    await world.start(retention_days=30)
    idle, dm = team.thread(), team.dm(team.ann)
    big = Call("tracker__big", size=200_000)
    await idle.ask(team.bob, "File marzipan", big, idle.create("marzipan"), "Filed.")
    await (await idle.card()).press(team.olga, "Approve")
    await idle.shows("Filed.")
    old = await dm.ask(team.ann, "marzipan", dm.search("marzipan"), "Old.", files={"a.txt": b"marzipan"})
    await dm.shows("Old.")
    world.clock.advance(20 * DAY)
    await dm.exchange(team.ann, "nougat", "Recent.")
    assert on_disk(world.data, "marzipan") and on_disk(world.data, "line 0000010000")

    world.clock.advance(20 * DAY)
    await world.restart()
    await eventually(lambda: not on_disk(world.data, "marzipan"))
    assert not on_disk(world.data, "line 0000010000")
    await team.fake.redeliver(old)
    await dm.exchange(team.ann, "What is left?", "Nougat.")
    assert "nougat" in dm.requests[-1].text and dm.texts == ["Old.", "Recent.", "Nougat."]
    await idle.exchange(team.bob, "Remember me?", "No.")
    assert "intact" in await finished(world.folder, "audit", "verify")


async def test_erase_beside_a_running_engine_leaves_nothing_of_the_person(team, world):
    zoe = team.person("Zenobia")
    dm, shared, busy = team.dm(zoe), team.thread(), team.thread()
    await dm.ask(zoe, "marzipan", dm.search("marzipan"), "Yes, marzipan.", files={"a.txt": b"marzipan"})
    await dm.shows("Yes, marzipan.")
    await shared.ask(zoe, "File marzipan", shared.create("marzipan"), "Filed marzipan.")
    await (await shared.card()).press(team.olga, "Approve")
    await shared.shows("Filed marzipan.")
    await shared.exchange(team.bob, "I like nougat", "So do I.")
    await shared.ask(zoe, "More marzipan", shared.create("more marzipan"))
    card = await shared.card()
    gate = busy.gate()
    await busy.ask(zoe, "Slow marzipan", gate.call, "Late marzipan.")
    await gate.reached()
    await team.heard()

    erasing = asyncio.create_task(finished(world.folder, "erase", zoe.key, "--yes"))
    await card.settles(voice.WITHDRAWN)
    assert not erasing.done()
    gate.open()
    assert "4 messages, 4 requests, 2 cards, 2 whole conversations" in await erasing
    await team.settled()
    assert [text for text in ("marzipan", zoe.name, zoe.key) if on_disk(world.data, text)] == []

    await card.press(team.olga, "Approve")
    await team.told(team.olga, "Nothing ran")
    await shared.exchange(team.bob, "What is left?", "Nougat.")
    assert "nougat" in shared.requests[-1].text and "marzipan" not in shared.requests[-1].text
    await dm.exchange(zoe, "Remember me?", "No.")
    assert "marzipan" not in dm.requests[-1].text and shared.ran == ["create marzipan"]
    assert "intact" in await finished(world.folder, "audit", "verify")


@one_platform
async def test_erasing_an_approver_takes_their_name_and_leaves_the_cards_of_others(team, world):
    talk = team.thread()
    await talk.ask(team.ann, "File it", talk.create("Spam"), "Not filed.")
    await (await talk.card()).press(team.omar, "Deny")
    await talk.shows("Not filed.")
    await talk.ask(team.ann, "Then this", talk.create("Fix the login"), "Filed.")
    card = await talk.card()
    await team.settled()
    await finished(world.folder, "erase", team.omar.key, "--yes")
    assert [text for text in (team.omar.name, team.omar.id) if on_disk(world.data, text)] == []
    await card.press(team.olga, "Approve")
    await talk.shows("Filed.")
    assert talk.ran == ["create Fix the login"]
