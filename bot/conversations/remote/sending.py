"""Messages and clicks. They go in through the transactions that those from a chat platform take."""

from dataclasses import dataclass
from enum import StrEnum, auto
from secrets import token_hex

from sqlalchemy import Connection

from bot.conversations import personas
from bot.conversations.arriving import intake
from bot.conversations.commanding import commands, stopping
from bot.conversations.remote import following
from bot.conversations.remote.desk import Desk
from bot.conversations.remote.once import Once, Sent
from bot.conversations.remote.refusal import Refusal, Why
from bot.domain.bounds import UNBOUNDED, Bounds
from bot.domain.chat import Click, Incoming, MessageRef
from bot.domain.people import Thread, Tier, Trust
from bot.domain.voice import remote as words
from bot.policy.decide import may_stop
from bot.store import conversations, inbox, turns, web
from bot.store.conversations import Conversation
from bot.store.inbox import Item, Kind, State

CLICK_SECONDS = 30


class Mode(StrEnum):
    """What a message does to its sender's running turn."""

    STEER = auto()
    QUEUE = auto()
    INTERRUPT = auto()


@dataclass(frozen=True, slots=True)
class Message:
    text: str
    mode: Mode = Mode.STEER
    bounds: Bounds = UNBOUNDED


async def send(desk: Desk, to: int | str | None, message: Message, key: str | None = None) -> Sent:
    """`to` is the id of one of their own conversations, or their name for one, or None for a new one."""
    thread, bounds, now = await _own_thread(desk, to), message.bounds, desk.services.now()
    tier = min(desk.speaker.tier, bounds.tier)
    if bounds.persona and bounds.persona not in personas.allowed(desk.services.settings, desk.place, tier):
        raise Refusal(Why.MISSING, words.missing("persona"))
    text = desk.services.clean(message.text)
    # Untrusted text holds no command, and never steers. A command keeps its own rule for when it runs.
    trusted = bounds.floor > Trust.UNTRUSTED
    later = message.mode is Mode.QUEUE and trusted and not commands.parse(text, desk.services.commands)

    def work(conn: Connection) -> Sent:
        conversation = join(conn, desk, thread, text, tier, now)
        if message.mode is Mode.INTERRUPT and (
            turns.unfinished(conn, conversation.id) or is_working(conn, conversation.id)
        ):
            take(conn, desk, conversation, "!stop", UNBOUNDED, now)
        return take(conn, desk, conversation, f"!queue {text}" if later else text, bounds, now)

    return await desk.services.db.attempt(Once(desk.person, key, ["send", to, repr(message)]).send, work, now)


async def append(
    desk: Desk, to: int | str | None, text: str, *, untrusted: bool = False, key: str | None = None
) -> Sent:
    """Like talk that was not for the bot, it joins the log when the next turn starts."""
    thread, now, clean = await _own_thread(desk, to), desk.services.now(), desk.services.clean(text)
    bounds = Bounds(floor=Trust.UNTRUSTED) if untrusted else UNBOUNDED

    def work(conn: Connection) -> Sent:
        id = join(conn, desk, thread, clean, desk.speaker.tier, now).id
        if sum(item.kind is Kind.HEARD for item in inbox.queue(conn, id)) >= intake.MOST_OVERHEARD:
            raise Refusal(Why.CONFLICT, words.too_many_appended(intake.MOST_OVERHEARD))
        item_key = intake.message_key(web.PLATFORM, _ref())
        item = inbox.add(
            conn, item_key, id, Kind.HEARD, State.CONTEXT, desk.person, clean, now, bounds=bounds
        )
        return Sent(id, item.id)

    return await desk.services.db.attempt(
        Once(desk.person, key, ["append", to, text, untrusted]).send, work, now
    )


async def _own_thread(desk: Desk, to: int | str | None) -> Thread:
    if isinstance(to, int):
        to = (await desk.own(to)).thread
    elif to:
        await desk.with_key(to)
    if desk.speaker.tier is Tier.GUEST:
        raise Refusal(Why.FORBIDDEN, words.NO_GUESTS)
    return Thread(desk.place, to or token_hex(8))


def join(conn: Connection, desk: Desk, thread: Thread, title: str, tier: Tier, now: float) -> Conversation:
    """At a guest's tier it counts as a channel, since a DM would turn them away."""
    return conversations.find(conn, thread) or conversations.create(
        conn,
        thread,
        title=title[: intake.TITLE_LENGTH],
        starter=desk.person,
        at=now,
        direct=tier > Tier.GUEST,
    )


def _ref() -> MessageRef:
    return MessageRef.nowhere(token_hex(12))


def is_working(conn: Connection, id: int) -> bool:
    running = any(turn.state is not turns.State.HELD for turn in turns.unfinished(conn, id))
    return running or any(item.state is State.WAITING for item in inbox.queue(conn, id))


def take(conn: Connection, desk: Desk, to: Conversation, text: str, bounds: Bounds, now: float) -> Sent:
    message = Incoming(
        _ref(), to.address, desk.person, text, now, to.direct, mentions_bot=True, bounds=bounds
    )
    intake.take_message(conn, message, desk.services, now)
    [item] = inbox.find(conn, intake.message_key(to.address.platform, message.ref))
    if item.state is State.DONE and item.kind is not Kind.COMMAND:
        raise Refusal(Why.FULL, words.QUEUE_FULL)
    return Sent(to.id, item.id)


async def stop(desk: Desk, id: int) -> None:
    """As the Stop button does, in any conversation that they can see."""
    await desk.conversation(id)
    db, now = desk.services.db, desk.services.now()
    if turn := await db.attempt(stopping.meant, id, desk.person, now):
        if refusal := await click(desk, f"stop:{id}:{turn.request}"):
            raise Refusal(Why.CONFLICT if may_stop(desk.speaker, turn.speaker) else Why.FORBIDDEN, refusal)
    elif not await db.attempt(stopping.withdraw, id, desk.person, now, now):
        raise Refusal(Why.CONFLICT, words.NOTHING_TO_STOP)


async def press(desk: Desk, id: int, value: str, text: str = "") -> str:
    """A button that one of their own conversations has shown."""
    conversation = await desk.own(id)
    if not await desk.services.db.attempt(web.has_shown, id, value):
        raise Refusal(Why.MISSING, words.missing("button"))
    return await click(desk, value, text, conversation.address)


async def click(desk: Desk, value: str, text: str = "", thread: Thread | None = None) -> str:
    """Returns what only they are told, which is often nothing. The caller has checked that they see it."""
    services = desk.services
    pressed = Click(token_hex(12), thread or Thread(desk.place), desk.person, value, services.clean(text))
    id = (await services.db.attempt(take_click, pressed, services.now())).id
    answer = await following.until(
        services,
        web.click_key(id),
        lambda: services.db.run(web.take_answer, desk.person, id),
        lambda found: found is not None,
        CLICK_SECONDS,
    )
    if answer is None:
        raise Refusal(Why.UNAVAILABLE, words.NOT_HANDLED)
    return answer


def take_click(conn: Connection, pressed: Click, now: float) -> Item:
    intake.take_click(conn, pressed, now)
    return inbox.find(conn, intake.click_key(pressed))[0]
