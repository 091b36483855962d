"""The adapter on simcord, an emulator by other people, so that our own fake is not its only judge."""

import asyncio

import simcord

from bot.channels.discord.channel import DiscordChannel
from bot.config.settings import DiscordSettings
from bot.domain.chat import Click, File, Post, Sign
from bot.domain.people import Thread, Tier
from tests.channels.test_contract import BUTTONS, Recorder

SERVER = 123456789012345678


async def test_a_mention_gets_a_thread_a_card_and_an_outcome():
    channel = DiscordChannel(DiscordSettings(servers={str(SERVER): "member"}), {"DISCORD_TOKEN": "unused"})
    sink = Recorder()
    # simcord logs the client in and stands in for the gateway, so only the events need running.
    delivering = asyncio.create_task(channel.events.deliver(sink))
    async with simcord.run(channel.client) as env:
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
        assert (click.thread, click.person, click.value) == (heard.thread, heard.person, "approve:1")

        await channel.whisper(click, "Only an owner can.")
        [whisper] = pressed.followups
        assert (whisper.content, whisper.ephemeral) == ("Only an owner can.", True)

        await channel.edit(ref, Post("Approved."))
        [edited] = [message for message in thread.history() if str(message.id) == ref.id]
        assert (edited.content, edited.components, len(edited.attachments)) == ("Approved.", [], 1)
        assert [incoming async for incoming in channel.history.since(heard.thread, 0)] == [reply]
    delivering.cancel()
