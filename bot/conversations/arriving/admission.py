"""What a conversation does next: one turn at a time, one speaker for each, in order of arrival."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from sqlalchemy import Connection

from bot.config.settings import Settings
from bot.conversations import personas
from bot.conversations.arriving.starting import Known, Start, Transcript, start_turn, transcript_of
from bot.conversations.commanding import commands
from bot.conversations.feature import Invocation
from bot.conversations.holding import cards, offers
from bot.conversations.services import Services
from bot.domain import voice
from bot.domain.bounds import UNBOUNDED, Bounds
from bot.domain.chat import MessageRef, Post
from bot.domain.people import Speaker, Tier
from bot.domain.voice import choosing as choosing_words
from bot.store import actions, conversations, erasure, inbox, log, outbox, turns
from bot.store.conversations import Conversation
from bot.store.inbox import Item, Kind, State
from bot.store.turns import TurnRecord

STALE_SECONDS = 3600
SCHEDULES = "schedules"


@dataclass(frozen=True, slots=True)
class Waiting:
    """There is work, once these things have been looked up."""

    conversation: Conversation
    holder: str
    """Whose share of the slots it takes."""
    person: str | None = None
    items: Sequence[Item] = ()
    before: MessageRef | None = None
    """The thread's posts up to this one."""
    asking: MessageRef | None = None
    """The message that the turn is for."""


def admit(
    conn: Connection, id: int, known: Known, cached: Transcript | None, services: Services, now: float
) -> Start | Waiting | None:
    """Deals with whatever needs no turn on the way. After a crash, this same path finds the running turn."""
    while True:
        unfinished = turns.unfinished(conn, id)
        if unfinished and unfinished[0].state is not turns.State.HELD:
            return _go_on(conn, conversations.get(conn, id), unfinished, known, cached)
        queue = inbox.queue(conn, id)
        if deleted := [item for item in queue if item.kind is Kind.REDACT]:
            inbox.finish(conn, deleted)
            for item in deleted:
                erasure.redact(conn, id, int(item.text), services.settings.data_dir, now)
            continue
        if not (waiting := [item for item in queue if item.state is State.WAITING]):
            return None
        conversation, head = conversations.get(conn, id), waiting[0]
        asks = _merged(waiting, services.settings.personas, now)
        answered = head.kind is not Kind.COMMAND and not _is_stale(head, now)
        asks_back = unfinished and answered and head.kind is Kind.ASK and head.bounds == UNBOUNDED
        if asks_back and cards.answer_in_thread(conn, conversation, head.person, now):
            continue
        heard = [item for item in queue if answered and item.state is State.CONTEXT and item.id < asks[-1].id]
        if missing := _missing(conn, conversation, [*heard, *asks] if answered else [], head, known, cached):
            return missing
        speaker = (
            known.readings[head].said.speaker if answered else head.bounds.cap(known.speakers[head.person])
        )
        if _turned_away(conn, services.settings, conversation, head, speaker, now):
            continue
        if head.kind is Kind.COMMAND:
            inbox.finish(conn, [head])
            commands.execute(conn, Invocation(conversation, speaker, head, services, now))
        else:
            _keep_their_place(conn, head.person, waiting[len(asks) :])
            transcript = transcript_of(conn, conversation, cached)
            start = start_turn(conn, conversation, asks, heard, known, transcript, services, now)
            return replace(start, more=len(waiting) > len(asks))


def _go_on(
    conn: Connection,
    conversation: Conversation,
    unfinished: Sequence[TurnRecord],
    known: Known,
    cached: Transcript | None,
) -> Start | Waiting:
    turn, *others = unfinished
    person, resumed = turn.speaker.person, turn.state is turns.State.RUNNING
    if person not in known.speakers:
        return Waiting(conversation, holder=person, person=person)
    turn = turns.take(conn, turn, turn.checkpoint.bounds.cap(known.speakers[person]))
    action = actions.get(conn, turn.action) if turn.action else None
    more = bool(others or inbox.queue(conn, conversation.id))
    return Start(conversation, turn, transcript_of(conn, conversation, cached), action, more, resumed)


def _missing(
    conn: Connection,
    conversation: Conversation,
    items: Sequence[Item],
    head: Item,
    known: Known,
    cached: Transcript | None,
) -> Waiting | None:
    if not items:
        return None if head.person in known.speakers else Waiting(conversation, head.person, head.person)
    ref = head.source.ref if head.source and head.source.ref.channel else None
    mid_thread = ref and conversation.thread not in ("", ref.id) and known.earlier is None and not cached
    before = (
        ref if mid_thread and not conversation.context_from and not log.end(conn, conversation.id) else None
    )
    if (unread := [item for item in items if item not in known.readings]) or before:
        holder = SCHEDULES if head.kind is Kind.TASK else head.person
        return Waiting(conversation, holder, items=unread, before=before, asking=ref)
    return None


def _is_stale(item: Item, now: float) -> bool:
    return item.kind is not Kind.TASK and now - item.sent_at > STALE_SECONDS


def _joins(item: Item, person: str, bounds: Bounds, now: float, others: Collection[str]) -> bool:
    """A message to one of the `others`, which are personas, gets a turn of its own."""
    alike = (item.kind, item.person, item.bounds) == (Kind.ASK, person, bounds)
    return (
        alike and not bounds.call and not _is_stale(item, now) and personas.addressed(item.text) not in others
    )


def _merged(waiting: Sequence[Item], names: Collection[str], now: float) -> list[Item]:
    def follows(item: Item) -> bool:
        return _joins(item, head.person, head.bounds, now, others)

    head = waiting[0]
    others = set(names) - {personas.addressed(head.text)}
    return [head, *takewhile(follows, waiting[1:] if head.kind in (Kind.ASK, Kind.LATER) else ())]


def _keep_their_place(conn: Connection, person: str, behind: Sequence[Item]) -> None:
    """What a person queued before their turn began does not steer it past those who asked in between."""
    for item in behind:
        if item.kind is Kind.ASK and item.person == person:
            inbox.move(conn, item, item.state, kind=Kind.LATER)


def steering(
    conn: Connection, id: int, person: str, bounds: Bounds, now: float, others: Collection[str]
) -> list[Item]:
    """The person's messages that join their running turn, and the talk before them. None passes a command."""
    ahead = list(takewhile(lambda item: item.kind is not Kind.COMMAND, inbox.queue(conn, id)))
    asks = [item for item in ahead if _joins(item, person, bounds, now, others)]
    return [
        item for item in ahead if item in asks or (asks and item.kind is Kind.HEARD and item.id < asks[-1].id)
    ]


def _turned_away(
    conn: Connection, settings: Settings, conversation: Conversation, item: Item, speaker: Speaker, now: float
) -> bool:
    if speaker.tier is Tier.BLOCKED:
        inbox.finish(conn, [item])
        if item.kind is Kind.TASK:
            outbox.say(conn, conversation.id, voice.schedule_skipped(item.person), now)
    elif speaker.tier is Tier.GUEST and conversation.direct and not speaker.looked_up:
        _park(conn, conversation, item, voice.NOT_LOOKED_UP, voice.RETRY, now)
    elif speaker.tier is Tier.GUEST and conversation.direct:
        inbox.finish(conn, [item])
        outbox.say_once(conn, conversation.id, voice.NO_GUEST_DMS, now)
    elif item.kind is Kind.TASK and personas.is_barred(
        settings, item.bounds.persona, conversation.place, speaker.tier
    ):
        inbox.finish(conn, [item])
        outbox.say(conn, conversation.id, choosing_words.barred(item.bounds.persona or ""), now)
    elif _is_stale(item, now):
        _park(conn, conversation, item, voice.still_wanted(item.text, item.sent_at), voice.GO_AHEAD, now)
    else:
        return False
    return True


def _park(
    conn: Connection, conversation: Conversation, item: Item, text: str, button: str, now: float
) -> None:
    inbox.move(conn, item, State.PARKED)
    offers.offer(conn, conversation.id, item, Post(text, buttons=(offers.button(item, button),)), now)
