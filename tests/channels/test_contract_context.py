"""What Slack and Discord both promise about attachments, earlier posts, names and groups."""

import pytest

from bot.domain.channel import NoDownload, Unavailable
from bot.domain.chat import Post
from tests.channels.test_contract import networked
from tests.fakes.platform import SIGN_IN

pytestmark = networked


async def download(bot, heard, attachment):
    return b"".join([chunk async for chunk in bot.channel.history.download(heard.ref, attachment)])


async def test_attachments_download_from_their_ids_alone_and_a_sign_in_page_is_named(bot):
    files = {"a.bin": bytes(range(256)) * 1000, "page.html": b"<!DOCTYPE html><html>Sign in</html>"}
    await bot.fake.say(bot.ann, bot.place, "look", mention=True, files=files | {"c.csv": SIGN_IN})
    heard = await bot.sink.heard("look")
    *good, bad = heard.attachments

    async with bot.restarted():
        assert {each.name: await download(bot, heard, each) for each in good} == files
        with pytest.raises(NoDownload) as failure:
            await download(bot, heard, bad)
    assert (bad.name, failure.value.why) == ("c.csv", Unavailable.SIGN_IN)
    assert [each.size for each in good] == [len(data) for data in files.values()]


async def test_a_file_with_no_words_is_a_message(bot):
    await bot.fake.say(bot.ann, bot.fake.dm(bot.ann), "", files={"a.txt": b"a"})

    assert [each.name for each in (await bot.sink.heard("")).attachments] == ["a.txt"]


async def test_before_gives_the_opening_message_and_the_latest_as_they_arrived(bot):
    fake = bot.fake
    alert = await fake.say(fake.add_person("Robot"), bot.place, "disk full", bot=True)
    opening = await bot.sink.heard("disk full")
    for text in ("one", "two", "three"):
        await fake.say(bot.ann, bot.place, text, alert.id)
    await bot.channel.post(opening.thread, Post("The bot's own."), "k1")
    for text in ("why?", "later"):
        await fake.say(bot.ann, bot.place, text, alert.id, mention=True)
    one, two, three, ask = [await bot.sink.heard(text) for text in ("one", "two", "three", "why?")]
    before = bot.channel.history.before

    assert await before(ask.thread, ask.ref, 20) == [opening, one, two, three]
    assert await before(ask.thread, ask.ref, 3) == [opening, two, three]
    assert await before(ask.thread, ask.ref, 1) == [opening]
    assert await before(opening.thread, opening.ref, 20) == []


async def test_people_and_public_channels_are_spelt_out_but_not_a_private_channel(bot):
    fake, spell_out, here = bot.fake, bot.channel.directory.spell_out, bot.fake.key(bot.place)
    bob = fake.add_person("Bob")
    public, private = fake.add_channel(), fake.add_channel(members=[bot.ann])
    await bot.ask()
    calls = dict(fake.calls)
    assert (await spell_out("a < b #1 @home", here), fake.calls) == ("a < b #1 @home", calls)

    assert await spell_out(f"ask <@{bob}>.", here) == "ask @Bob."
    name = await spell_out(f"<#{public}>", here)
    assert name.startswith("#")
    own = await spell_out(f"<#{private}>", fake.key(private))
    assert own.startswith("#")
    assert own not in await spell_out(f"<#{private}>", here)


async def test_someone_who_leaves_a_group_is_out_of_it_within_minutes(bot, clock):
    fake, directory, here = bot.fake, bot.channel.directory, bot.fake.key(bot.place)
    ann, bob = fake.key(bot.ann), fake.add_person("Bob")
    oncall, sales = fake.add_group("oncall", [bot.ann]), fake.add_group("sales", [bob])
    await bot.ask()
    assert await directory.groups(ann, here, [oncall, sales]) == {oncall}
    assert await directory.groups(ann, fake.key(fake.dm(bot.ann)), [oncall, sales]) == {oncall}
    assert await directory.members(oncall) == {ann}

    await fake.leave_group(oncall, bot.ann)
    clock.ahead = 301
    assert await directory.members(oncall) == set()
    assert await directory.groups(ann, here, [oncall, sales]) == set()
