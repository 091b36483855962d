"""Replies, forwards, embeds, attachments, names and roles on Discord."""

import pytest

from bot.domain.channel import NoDownload, TryLater, Unavailable
from bot.domain.chat import Incoming
from tests.channels.test_contract_context import download
from tests.fakes.platform import SIGN_IN, Break, Forbid, Limit

pytestmark = pytest.mark.parametrize("bot", ["discord"], indirect=True)


async def before(bot, text, most=20):
    heard = await bot.sink.heard(text)
    return [each.text for each in await bot.channel.history.before(heard.thread, heard.ref, most)]


async def test_a_reply_quotes_its_target_unless_that_is_deleted(bot):
    fake = bot.fake
    bobs = await fake.say(fake.add_person("Bob"), bot.place, "It broke", files={"log.txt": b"x"})
    await fake.say(bot.ann, bot.place, "why?", mention=True, reply_to=bobs)
    await fake.change(bobs, None)
    await fake.say(bot.ann, bot.place, "gone?", mention=True, reply_to=bobs)

    assert (await bot.sink.heard("why?")).quoted == "Bob: It broke\n[file: log.txt]"
    assert (await bot.sink.heard("gone?")).quoted == ""


async def test_a_forward_is_quoted_with_its_files_and_calls_nobody(bot):
    fake, elsewhere = bot.fake, bot.fake.add_channel(server=bot.fake.unlisted_server)
    source = await fake.say(
        bot.ann, elsewhere, "deploy", mention=True, files={"a.txt": b"a"}, embeds=[{"title": "Plan"}]
    )
    forward = await fake.say(bot.ann, bot.place, "", forwards=source)
    await fake.say(bot.ann, bot.place, "thoughts?", mention=True, reply_to=forward)
    heard = await bot.sink.heard("")

    assert (heard.quoted, heard.mentions_bot) == (
        f"Forwarded, author unknown: <@{fake.bot_id}> deploy\nPlan",
        False,
    )
    assert await download(bot, heard, *heard.attachments) == b"a"
    assert heard.quoted in (await bot.sink.heard("thoughts?")).quoted


async def test_a_bots_embeds_and_components_are_read_but_not_a_persons_link_previews(bot):
    fake, fields = bot.fake, [{"name": "Host", "value": "db1"}]
    embeds = [{"title": "Firing", "description": "Disk", "fields": fields, "footer": {"text": "Grafana"}}]
    components = [{"type": 17, "components": [{"type": 10, "content": "Since noon"}]}]
    await fake.say(fake.add_person("Robot"), bot.place, "", bot=True, embeds=embeds, components=components)
    await fake.say(bot.ann, bot.place, "https://example.com", embeds=embeds)
    await bot.ask()

    assert [(each.bot, each.text) for each in bot.sink.of(Incoming)][:2] == [
        ("Robot", "Firing\nDisk\nHost: db1\nGrafana\nSince noon"),
        (None, "https://example.com"),
    ]


async def test_another_bot_cannot_call_this_one(bot):
    await bot.fake.say(bot.fake.add_person("Robot"), bot.place, "beep", mention=True, bot=True)

    assert not (await bot.sink.heard("beep")).mentions_bot


@pytest.mark.parametrize("kind", ["text", "forum"])
async def test_before_finds_the_opening_of_a_long_archived_thread(bot, kind):
    fake, place = bot.fake, bot.fake.add_channel(kind=kind)
    opening = await fake.say(bot.ann, place, "opening")
    for number in range(120):
        await fake.say(bot.ann, place, str(number), opening.id)
    await bot.sink.heard("119")
    fake.archive(opening.id)
    await bot.ask()

    assert await before(bot, "119", 3) == ["opening", "117", "118"]
    assert await before(bot, "1") == ["opening", "0"]
    assert (await bot.sink.heard("opening")).quoted == (
        "Title of the post: general" if kind == "forum" else ""
    )


async def test_before_does_without_an_opening_message(bot):
    fake = bot.fake
    places = [
        (bot.place, fake.add_thread(bot.place)),
        (fake.add_thread(bot.place, [bot.ann]), ""),
        (fake.dm(bot.ann), ""),
    ]
    for number, (place, thread) in enumerate(places):
        for text in ("old", "new", f"ask {number}"):
            await fake.say(bot.ann, place, text, thread)

    assert [await before(bot, f"ask {number}", 1) for number in range(3)] == [["new"]] * 3


async def test_a_download_outlives_its_url_but_not_its_message(bot):
    message = await bot.fake.say(bot.ann, bot.place, "look", files={"a.txt": b"a"})
    heard = await bot.sink.heard("look")
    bot.fake.cdn.expire()
    assert await download(bot, heard, *heard.attachments) == b"a"

    await bot.fake.change(message, None)
    with pytest.raises(NoDownload, match=Unavailable.GONE.name):
        await download(bot, heard, *heard.attachments)


async def test_a_failed_download_says_whether_to_try_again(bot):
    await bot.fake.say(bot.ann, bot.place, "look", files={"page.html": SIGN_IN})
    heard = await bot.sink.heard("look")
    bot.fake.fail("download", Limit(7), Break(), Forbid())

    for error, words in (TryLater, "7 s"), (ConnectionError, "503$"), *[(NoDownload, "SIGN_IN")] * 2:
        with pytest.raises(error, match=words):
            await download(bot, heard, *heard.attachments)


async def test_a_live_mention_role_emoji_and_time_are_spelt_out_with_no_request(bot):
    fake, bob = bot.fake, bot.fake.add_person("Bob")
    role = fake.add_group("oncall", []).rpartition(":")[2]
    heard = await bot.ask(f"tell <@!{bob}> and <@&{role}> <a:party:12> at <t:0:R>")
    calls = dict(fake.calls)
    text = await bot.channel.directory.spell_out(heard.text, heard.thread.place)

    assert (text, fake.calls) == ("tell @Bob and @oncall :party: at 1970-01-01 00:00 UTC", calls)


async def test_no_name_crosses_to_another_server_or_to_a_guests_dm(bot):
    fake, spell_out = bot.fake, bot.channel.directory.spell_out
    gus, lobby, secret = (
        fake.add_person("Gus", guest=True),
        fake.add_channel(guests=True),
        fake.add_thread(bot.place, [bot.ann]),
    )
    text = f"<#{bot.place}> <@&{fake.add_group('oncall', []).rpartition(':')[2]}> <#{secret}>"
    await bot.ask()

    assert [await spell_out(text, fake.key(place)) for place in (lobby, fake.dm(gus))] == [text] * 2
    assert await spell_out(text, fake.key(bot.place)) == f"#general @oncall <#{secret}>"
    assert await spell_out(text, fake.key(fake.dm(bot.ann))) == "#general @oncall #general"


async def test_a_name_that_cannot_be_found_stays_an_id(bot):
    text = f"<@{bot.fake.add_person('Bob')}> <@1> <#2> <t:{'9' * 30}>"
    bot.fake.fail("person", Break())

    assert await bot.channel.directory.spell_out(text, bot.fake.key(bot.place)) == text


async def test_a_role_counts_in_its_own_server_and_ends_when_deleted(bot):
    fake, directory, ann = bot.fake, bot.channel.directory, bot.fake.key(bot.ann)
    role, lobby = fake.add_group("oncall", [bot.ann]), fake.add_channel(guests=True)
    await bot.ask()
    assert await directory.groups(ann, fake.key(bot.place), [role, "slack:group:S01"]) == {role}
    assert await directory.groups(ann, fake.key(lobby), [role]) == set()

    fake.gateway.emit(
        "GUILD_ROLE_DELETE", {"guild_id": fake.member_server, "role_id": role.rpartition(":")[2]}
    )
    await bot.ask("And now?")
    assert (await directory.groups(ann, fake.key(bot.place), [role]), await directory.members(role)) == (
        set(),
        set(),
    )


async def test_members_are_those_seen_with_the_role_who_are_still_in_the_server(bot, clock):
    fake, bob, unseen = bot.fake, bot.fake.add_person("Bob"), bot.fake.add_person("Cy")
    role = fake.add_group("oncall", [bot.ann, bob, unseen])
    await bot.ask(f"ask <@{bob}>")
    assert await bot.channel.directory.members(role) == {fake.key(bot.ann), fake.key(bob)}

    fake.guilds[fake.member_server].members.remove(bob)
    clock.ahead = 30 * 24 * 3600
    await fake.say(fake.add_person("Di"), bot.place, "later")
    await bot.sink.heard("later")
    assert await bot.channel.directory.members(role) == {fake.key(bot.ann)}
