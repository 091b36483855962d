"""What a conversation does next: one turn at a time, one speaker for each, in order of arrival."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from secrets import token_hex

from sqlalchemy import Connection

from bot.agent.compaction import Compactor
from bot.conversations import commands, offers
from bot.domain import voice
from bot.domain.messages import Entry, Note, Said
from bot.domain.people import Speaker, Tier
from bot.store import actions, conversations, inbox, log, outbox, turns
from bot.store.conversations import Conversation
from bot.store.inbox import Item, Kind, State
from bot.store.turns import Purpose, TurnRecord

STALE_SECONDS = 3600
SCHEDULES = "schedules"
_SCHEDULED = Note("This is a scheduled run, and nobody is waiting. Your answer is posted as its report.")


@dataclass(frozen=True, slots=True)
class Transcript:
    """A conversation's live context."""

    first: int
    entries: Sequence[Entry]


@dataclass(frozen=True, slots=True)
class Waiting:
    """There is work, once these people have been looked up."""

    place: str
    people: frozenset[str]
    holder: str
    """Whose share of the slots it takes."""


@dataclass(frozen=True, slots=True)
class Start:
    conversation: Conversation
    turn: TurnRecord
    transcript: Transcript
    action: actions.Action | None = None
    more: bool = True
    """Whether anything may be queued behind it."""
    resumed: bool = False


def admit(
    conn: Connection,
    id: int,
    speakers: Mapping[str, Speaker],
    cached: Transcript | None,
    compactor: Compactor,
    now: float,
) -> Start | Waiting | None:
    """Deals with whatever needs no turn on the way. After a crash, this same path finds the running turn."""
    while True:
        turn = next((turn for turn in turns.unfinished(conn, id) if turn.state is not turns.State.HELD), None)
        queue = [] if turn else inbox.queue(conn, id)
        waiting = [item for item in queue if item.state is State.WAITING]
        if not turn and not waiting:
            return None
        conversation = conversations.get(conn, id)
        if turn:
            if turn.speaker.person not in speakers:
                return Waiting(conversation.place, frozenset([turn.speaker.person]), turn.speaker.person)
            resumed = turn.state is turns.State.RUNNING
            turn = turns.take(conn, turn, speakers[turn.speaker.person])
            action = actions.get(conn, turn.action) if turn.action else None
            return Start(conversation, turn, _transcript(conn, conversation, cached), action, resumed=resumed)

        head, asks = waiting[0], _merged(waiting, now)
        heard = [item for item in queue if item.state is State.CONTEXT and item.id < asks[-1].id]
        people = frozenset(item.person for item in (head, *heard))
        if not people <= speakers.keys():
            return Waiting(conversation.place, people, SCHEDULES if head.kind is Kind.TASK else head.person)
        if not _turned_away(conn, conversation, head, speakers[head.person], now):
            if head.kind is not Kind.COMMAND:
                _keep_their_place(conn, head.person, waiting[len(asks) :])
                transcript = _transcript(conn, conversation, cached)
                return _start(conn, conversation, asks, heard, speakers, transcript, len(waiting) > len(asks))
            inbox.finish(conn, [head])
            commands.execute(
                conn, commands.Invocation(conversation, speakers[head.person], head, compactor, now)
            )


def _is_stale(item: Item, now: float) -> bool:
    return item.kind is not Kind.TASK and now - item.sent_at > STALE_SECONDS


def _merged(waiting: Sequence[Item], now: float) -> list[Item]:
    def follows(item: Item) -> bool:
        return item.kind is Kind.ASK and item.person == head.person and not _is_stale(item, now)

    head = waiting[0]
    return [head, *takewhile(follows, waiting[1:] if head.kind in (Kind.ASK, Kind.LATER) else ())]


def _keep_their_place(conn: Connection, person: str, behind: Sequence[Item]) -> None:
    """What a person queued before their turn began does not steer it past those who asked in between."""
    for item in behind:
        if item.kind is Kind.ASK and item.person == person:
            inbox.move(conn, item, item.state, kind=Kind.LATER)


def steering(conn: Connection, id: int, person: str, now: float) -> list[Item]:
    """The person's messages that join their running turn. None passes a command such as `!new`."""
    ahead = takewhile(lambda item: item.kind is not Kind.COMMAND, inbox.queue(conn, id))
    return [
        item for item in ahead if item.kind is Kind.ASK and item.person == person and not _is_stale(item, now)
    ]


def _turned_away(
    conn: Connection, conversation: Conversation, item: Item, speaker: Speaker, now: float
) -> bool:
    if speaker.tier is Tier.BLOCKED:
        inbox.finish(conn, [item])
        if item.kind is Kind.TASK:
            outbox.say(conn, conversation.id, voice.schedule_skipped(item.person), now)
    elif speaker.tier is Tier.GUEST and conversation.direct:
        inbox.finish(conn, [item])
        outbox.say_once(conn, conversation.id, voice.NO_GUEST_DMS, now)
    elif _is_stale(item, now):
        inbox.move(conn, item, State.PARKED)
        offers.offer(
            conn, conversation.id, item, voice.still_wanted(item.text, item.sent_at), voice.GO_AHEAD, now
        )
    else:
        return False
    return True


def _transcript(conn: Connection, conversation: Conversation, cached: Transcript | None) -> Transcript:
    if cached and cached.first == conversation.context_from:
        return cached
    return Transcript(conversation.context_from, log.read(conn, conversation.id, conversation.context_from))


def _start(
    conn: Connection,
    conversation: Conversation,
    asks: Sequence[Item],
    heard: Sequence[Item],
    speakers: Mapping[str, Speaker],
    transcript: Transcript,
    more: bool,
) -> Start:
    head, items = asks[0], sorted([*asks, *heard], key=lambda item: item.id)
    purpose = Purpose.REPORT if head.kind is Kind.TASK else Purpose.ANSWER
    turn = TurnRecord(
        conversation.id,
        token_hex(8),
        purpose,
        turns.State.RUNNING,
        speakers[head.person],
        head.sent_at,
        tries=1,
    )
    turn = turns.add(conn, turn)
    added: list[Entry] = [_SCHEDULED] if purpose is Purpose.REPORT else []
    added += (
        Said(speakers[item.person], item.text, item.sent_at, item.id, overheard=item.kind is Kind.HEARD)
        for item in items
        if speakers[item.person].tier is not Tier.BLOCKED
    )
    log.append(conn, conversation.id, turn.id, transcript.first + len(transcript.entries), added)
    inbox.finish(conn, items)
    return Start(conversation, turn, Transcript(transcript.first, [*transcript.entries, *added]), more=more)
