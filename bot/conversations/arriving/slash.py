"""`/threadhand`: the chat commands again, with an answer that only their sender sees."""

from sqlalchemy import Connection

from bot.conversations.arriving import intake
from bot.conversations.commanding import commands, stopping
from bot.conversations.feature import Invocation
from bot.conversations.services import Services
from bot.domain import voice
from bot.domain.chat import Click, Incoming, MessageRef
from bot.domain.people import Speaker, Tier
from bot.store import conversations, outbox, turns
from bot.store.inbox import Item


def typed(click: Click) -> str:
    return f"!{click.text.strip().removeprefix('!') or 'help'}"


def run(conn: Connection, click: Click, item: Item, speaker: Speaker, services: Services) -> str:
    now = services.now()
    if not (parsed := commands.parse(typed(click), services.commands)):
        return voice.NO_SUCH_COMMAND
    name, text = parsed
    command, conversation = services.commands[name], conversations.find(conn, click.thread)
    if not conversation:  # Slack has no slash commands in threads.
        return _in_the_whole_place(conn, name, click.thread.place, item, speaker, now)
    if conversation.direct and speaker.tier is Tier.GUEST:
        return voice.NO_GUEST_DMS
    if command.carries and not text:
        return voice.needs_text(name)
    if command.private and command.run:
        return command.run(conn, Invocation(conversation, speaker, item, services, now)) or ""
    if command.carries:  # Or others would see an answer to nothing.
        outbox.say(conn, conversation.id, voice.asked_by_command(speaker.name, text), now)
    ref = MessageRef.nowhere(click.id)
    message = Incoming(
        ref,
        click.thread,
        click.person,
        typed(click),
        item.sent_at,
        mentions_bot=True,
    )
    intake.take_message(conn, message, services, now)
    return voice.command_taken(name)


def _in_the_whole_place(
    conn: Connection, name: str, place: str, item: Item, speaker: Speaker, now: float
) -> str:
    own = [
        turn
        for turn in turns.unfinished_of(conn, speaker.person)
        if conversations.get(conn, turn.conversation).place == place and turn.asked_at <= item.sent_at
    ]
    running = [turn for turn in own if turn.state is not turns.State.HELD]
    if name == "status":
        return voice.status_in_place(len(running), len(own) - len(running), speaker.tier)
    if name != "stop":
        return voice.needs_thread(name)
    for turn in running:
        stopping.stop(conn, turn.conversation, turn.request, speaker, item.sent_at, now)
    return voice.stopped_in_place(len(running)) if running else voice.NOTHING_TO_STOP
