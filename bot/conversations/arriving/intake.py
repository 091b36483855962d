"""The transactions that take in an event. They run before it is acknowledged, so they look nobody up."""

import json
from collections.abc import Mapping
from dataclasses import dataclass

from sqlalchemy import Connection

from bot.conversations.commanding import commands, stopping
from bot.conversations.feature import Command
from bot.conversations.holding import offers
from bot.conversations.services import Services
from bot.domain import voice
from bot.domain.chat import Changed, Click, Incoming, MessageRef, Sign
from bot.domain.people import Thread
from bot.store import conversations, inbox, outbox, turns
from bot.store.conversations import Conversation
from bot.store.inbox import Item, Kind, Source, State
from bot.store.signals import Clicked, NextInLine, emit

MOST_OVERHEARD = 50
TITLE_LENGTH = 100
EARLIER = "earlier:"
"""Before the key of a post that was read as a thread's background, and so has not been answered."""


@dataclass(frozen=True, slots=True)
class Taken:
    sign: Sign | None = None
    active_before: float | None = None
    """When the thread was last active, if the bot knew it."""


def message_key(platform: str, ref: MessageRef) -> str:
    return f"{platform}:{ref.channel}:{ref.id}"


def take_message(
    conn: Connection, message: Incoming, services: Services, now: float, *, crowded: bool = False
) -> Taken:
    """`crowded` says that a new turn would have to wait for a slot."""
    known, limits = conversations.find(conn, message.thread), services.settings.limits
    invited = message.bot is None and (message.mentions_bot or message.direct)
    if not invited and (not known or message.sent_at < known.joined_at):
        return Taken()
    key = message_key(message.thread.platform, message.ref)
    load = inbox.load(conn, key, message.person, known.id if known else None)
    if load.seen:
        return Taken()
    conversation = _touch(conn, known, message) if known else _join(conn, message)

    kind, state, text = _read(message, conversation, services.commands)
    if kind is Kind.HEARD:
        heard = [item for item in inbox.queue(conn, conversation.id) if item.kind is Kind.HEARD]
        inbox.finish(conn, heard[: 1 - MOST_OVERHEARD])
    elif text == "!stop" and kind is Kind.COMMAND:
        state, text = _stop(conn, conversation, message, now)
    elif state is State.DONE:
        outbox.say_once(conn, conversation.id, voice.needs_text(text), now)
    elif state is State.WAITING:
        own = load.of_person >= limits.queued_per_person
        if own or load.of_conversation >= limits.queued_per_conversation:
            outbox.say_once(conn, conversation.id, voice.queue_full(own=own), now)
            state = State.DONE
        elif services.budgets.paused:
            outbox.say_once(conn, conversation.id, voice.PAUSED, now)
    kept, source = ("", None) if state is State.DONE else (text, Source.of(message))
    item = inbox.add(
        conn, key, conversation.id, kind, state, message.person, kept, message.sent_at, source, message.bounds
    )
    sign = None
    if state is State.WAITING:
        busy = _sign_if_busy(conn, known, message.person, kind) if known else None
        sign = busy or (Sign.QUEUED if crowded or load.of_conversation else None)
        if not (busy or load.of_conversation) and kind is Kind.ASK and not message.attachments:
            emit(conn, NextInLine(conversation, item))
    return Taken(sign, known.active_at if known else None)


def _join(conn: Connection, message: Incoming) -> Conversation:
    title, person = message.text[:TITLE_LENGTH], message.person
    return conversations.create(
        conn, message.thread, title=title, starter=person, at=message.sent_at, direct=message.direct
    )


def _touch(conn: Connection, known: Conversation, message: Incoming) -> Conversation:
    if message.bot is not None:
        return known
    talker = known.talker or message.person
    return conversations.change(
        conn,
        known,
        talker=talker,
        shared=known.shared or talker != message.person,
        joined_at=min(known.joined_at, message.sent_at),
        active_at=max(known.active_at, message.sent_at),
    )


def _read(
    message: Incoming, conversation: Conversation, known: Mapping[str, Command]
) -> tuple[Kind, State, str]:
    """The rule for when the bot speaks."""
    if message.bot is not None:
        return Kind.HEARD, State.CONTEXT, message.text
    if message.bounds.call or not message.bounds.floor:  # No person typed it, so it holds no command.
        return Kind.LATER, State.WAITING, message.text
    for_bot = message.mentions_bot or message.direct or not (conversation.shared or message.addresses_other)
    bare_stop = for_bot and message.text.strip().rstrip(".!").lower() == "stop"
    if typed := commands.parse("!stop" if bare_stop else message.text, known):
        name, text = typed
        command = known[name]
        if not command.carries:
            return (
                Kind.COMMAND,
                State.URGENT if command.urgent else State.WAITING,
                f"!{name} {text}".strip() if command.takes else f"!{name}",
            )
        return (
            (command.carries, State.WAITING, text)
            if text or message.attachments
            else (Kind.COMMAND, State.DONE, name)
        )
    return (Kind.ASK, State.WAITING, message.text) if for_bot else (Kind.HEARD, State.CONTEXT, message.text)


def _stop(conn: Connection, conversation: Conversation, message: Incoming, now: float) -> tuple[State, str]:
    """Stopping one's own work takes no tier, so it is done here and now."""
    turn = stopping.meant(conn, conversation.id, message.person, message.sent_at)
    if turn and turn.speaker.person != message.person:
        return State.URGENT, f"!stop {turn.request}"
    if turn:
        stopping.stop(conn, conversation.id, turn.request, turn.speaker, message.sent_at, now)
    elif not stopping.withdraw(conn, conversation.id, message.person, message.sent_at, now):
        outbox.say_once(conn, conversation.id, voice.NOTHING_TO_STOP, now)
    return State.DONE, ""


def _sign_if_busy(conn: Connection, conversation: Conversation, person: str, kind: Kind) -> Sign | None:
    busy = [turn for turn in turns.unfinished(conn, conversation.id) if turn.state is not turns.State.HELD]
    if not busy:
        return None
    own = busy[0].speaker.person == person and not busy[0].stopped_by
    return Sign.STEERING if own and kind is Kind.ASK else Sign.QUEUED


def take_change(conn: Connection, change: Changed, services: Services, now: float) -> None:
    """An edit changes only what has not been acted on, and never its kind. A deletion reaches the log."""
    key = message_key(change.platform, change.ref)
    for item in inbox.find(conn, key, EARLIER + key):
        if item.state is not State.DONE:
            _change(conn, item, change, services.commands)
        elif (
            change.text is None
            and item.kind is not Kind.COMMAND
            and not inbox.find(conn, f"redact:{item.id}")
        ):
            inbox.add(
                conn,
                f"redact:{item.id}",
                item.conversation,
                Kind.REDACT,
                State.WAITING,
                "",
                str(item.id),
                now,
            )


def _change(conn: Connection, item: Item, change: Changed, known: Mapping[str, Command]) -> None:
    if change.text is None and item.state is State.PARKED:
        offers.retract(conn, item)
    elif change.text is None:
        inbox.finish(conn, [item])
    elif item.kind is not Kind.COMMAND:
        name, text = commands.parse(change.text, known) or ("", "")
        inbox.move(conn, item, item.state, text=text if name and known[name].carries else change.text)


def click_key(click: Click) -> str:
    return f"click:{click.thread.platform}:{click.id}"


def take_click(conn: Connection, click: Click, now: float) -> None:
    key = click_key(click)
    if not inbox.load(conn, key, click.person).seen:
        text = json.dumps([click.id, click.thread.place, click.thread.id, click.value, click.text])
        emit(conn, Clicked(inbox.add(conn, key, None, Kind.CLICK, State.URGENT, click.person, text, now)))


def click_of(item: Item) -> Click:
    id, place, thread, value, text = json.loads(item.text)
    return Click(id, Thread(place, thread), item.person, value, text)
