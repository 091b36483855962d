"""The adapter on simcord, an emulator by other people, so that our own fake is not its only judge."""

import asyncio

import simcord

from bot.channels.discord import slash
from bot.channels.discord.channel import DiscordChannel
from bot.config.settings import DiscordSettings
from bot.domain.chat import COMMAND, FORM, Button, Click, Draft, File, Post, Sign
from bot.domain.people import Thread, Tier
from tests.channels.test_contract import BUTTONS, Recorder
from tests.channels.test_contract_live import COMMANDS, STOP

SERVER = 123456789012345678


async def test_a_mention_gets_a_thread_a_card_and_an_outcome():
    channel = DiscordChannel(DiscordSettings(servers={str(SERVER): "member"}), {"DISCORD_TOKEN": "unused"})
    sink = Recorder()
    async with simcord.run(channel.client) as env:
        # simcord logs the client in and stands in for the gateway, so only the events need running.
        delivering = asyncio.create_task(channel.events.deliver(sink))
        server = env.create_guild(id=SERVER)
        general, ann = server.create_text_channel("general"), server.add_member(env.create_user("ann"))

        mention = await ann.send(general, f"{channel.client.user.mention} deploy it")
        heard = await sink.heard("deploy it")
        assert (heard.thread, heard.mentions_bot) == (Thread(f"discord:{general.id}", str(mention.id)), True)
        assert (await channel.directory.speaker(heard.person, heard.thread.place)).tier == Tier.MEMBER
        assert await channel.directory.readers(heard.thread.place, [heard.person]) == {heard.person}

        for _ in range(2):
            await channel.open(heard.thread, heard.text)
        await channel.mark(heard.ref, Sign.QUEUED)
        await channel.post(heard.thread, Post("On it."), "k1")
        [thread] = general.threads
        assert (thread.name, thread.last_message.content) == ("deploy it", "On it.")

        await ann.send(thread, "to staging", reply_to=thread.last_message)
        reply = await sink.heard("to staging")
        assert (reply.thread, reply.mentions_bot) == (heard.thread, True)

        card = Post("May I?", "env = staging", BUTTONS, File("arguments.json", "{}"), (heard.person,))
        ref = await channel.post(heard.thread, card, "k2")
        pressed = await ann.click(thread.last_message, label="Approve")
        [click] = await sink.until(lambda: sink.of(Click))
        assert pressed.acknowledged
        assert (click.thread, click.person, click.value) == (heard.thread, heard.person, "approve:1")

        await channel.whisper(click, "Only an owner can.")
        [whisper] = pressed.followups
        assert (whisper.content, whisper.ephemeral) == ("Only an owner can.", True)

        await channel.edit(ref, Post("Approved."))
        [edited] = [message for message in thread.history() if str(message.id) == ref.id]
        assert (edited.content, edited.components, len(edited.attachments)) == ("Approved.", [], 1)
        assert [incoming async for incoming in channel.history.since(heard.thread, 0)] == [reply]
    delivering.cancel()


async def test_context_a_draft_a_form_and_a_slash_command():
    channel = DiscordChannel(DiscordSettings(servers={str(SERVER): "member"}), {"DISCORD_TOKEN": "unused"})
    sink = Recorder()
    async with simcord.run(channel.client) as env:
        delivering = asyncio.create_task(channel.events.deliver(sink))
        server = env.create_guild(id=SERVER)
        general, role = server.create_text_channel("general"), server.create_role("oncall")
        ann, group = server.add_member(env.create_user("ann"), roles=[role]), f"discord:role:{role.id}"

        await ann.send(general, f"<@&{role.id}> see <#{general.id}>", attachments=[("log.txt", b"oops")])
        [opening] = await sink.until(lambda: sink.events)
        here, directory = opening.thread, channel.directory
        assert [(file.name, file.size) for file in opening.attachments] == [("log.txt", 4)]
        assert await directory.spell_out(opening.text, here.place) == "@oncall see #general"
        assert await directory.groups(opening.person, here.place, [group]) == {group}

        await channel.open(here, "Log")
        [thread] = general.threads
        await ann.send(thread, "why?")
        heard = await sink.heard("why?")
        assert await channel.history.before(here, heard.ref, 10) == [opening]

        await channel.live.seen(here, heard.ref)
        ref = await channel.post(here, Post("", buttons=STOP, draft=Draft(heard.person, "Working…")), "k1")
        assert await channel.live.update(ref, Post("The", buttons=STOP, draft=Draft(heard.person, "Reading")))
        assert thread.last_message.content == "The\n-# Reading"

        assert await channel.edit(ref, Post("Which disk?", buttons=(Button("Other", f"{FORM}1"),)))
        await ann.submit_modal(await ann.click(thread.last_message, label="Other"), {"text": "sda"})
        await slash.register(channel.client, COMMANDS)
        typed = await ann.slash(thread, "threadhand steer", text="use sdb")
        clicks = await sink.until(lambda: sink.of(Click)[1:] and sink.of(Click))
        assert [(c.thread, c.value, c.text) for c in clicks] == [
            (here, f"{FORM}1", "sda"),
            (here, COMMAND, "steer use sdb"),
        ]

        assert (typed.deferred, typed.ephemeral) == (True, True)
        await channel.whisper(clicks[1], "Noted.")
        assert [(each.content, each.ephemeral) for each in typed.followups or [typed.response]] == [
            ("Noted.", True)
        ]
    delivering.cancel()
