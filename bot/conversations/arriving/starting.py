"""The start of a turn: its row, and its messages' move from the inbox to the log."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from secrets import token_hex

from sqlalchemy import Connection

from bot.conversations import personas
from bot.conversations.arriving.intake import EARLIER, message_key
from bot.conversations.arriving.reading import Earlier, Reading
from bot.conversations.budgets import SCHEDULE
from bot.conversations.services import Services
from bot.domain import voice
from bot.domain.chat import MessageRef
from bot.domain.messages import Entry, Note, Said
from bot.domain.people import Speaker, Tier, platform_of
from bot.store import actions, conversations, inbox, log, outbox, turns
from bot.store.conversations import Conversation
from bot.store.inbox import Item, Kind, State
from bot.store.turns import Purpose, TurnRecord

_SCHEDULED = Note("This is a scheduled run, and nobody is waiting. Your answer is posted as its report.")


@dataclass(frozen=True, slots=True)
class Transcript:
    """A conversation's live context."""

    first: int
    entries: Sequence[Entry]
    revision: int


@dataclass(slots=True)
class Known:
    """What has been looked up for the next turn. An item that is edited meanwhile is no longer in it."""

    speakers: dict[str, Speaker] = field(default_factory=dict)
    readings: dict[Item, Reading] = field(default_factory=dict)
    earlier: Sequence[Earlier] | None = None


@dataclass(frozen=True, slots=True)
class Start:
    conversation: Conversation
    turn: TurnRecord
    transcript: Transcript
    action: actions.Action | None = None
    more: bool = True
    """Whether anything may be queued behind it."""
    resumed: bool = False


def transcript_of(conn: Connection, conversation: Conversation, cached: Transcript | None) -> Transcript:
    if cached and (cached.first, cached.revision) == (conversation.context_from, conversation.revision):
        return cached
    first = conversation.context_from
    return Transcript(first, log.read(conn, conversation.id, first), conversation.revision)


def start_turn(
    conn: Connection,
    conversation: Conversation,
    asks: Sequence[Item],
    heard: Sequence[Item],
    known: Known,
    transcript: Transcript,
    services: Services,
    now: float,
) -> Start:
    head, items = asks[0], sorted([*asks, *heard], key=lambda item: item.id)
    purpose = Purpose.REPORT if head.kind is Kind.TASK else Purpose.ANSWER
    speaker, readings = known.readings[head].said.speaker, [known.readings[item] for item in items]
    bounds, settings = head.bounds, services.settings
    payer = f"{SCHEDULE}{bounds.schedule}" if bounds.schedule else services.policy.identity(head.person)
    persona = personas.answering(settings, conversation, speaker.tier, bounds, head.text)
    if persona != personas.of(settings, conversation) and not (
        bounds.persona or conversation.choices.labelled
    ):
        conversations.choose(conn, conversation.id, labelled=True)
        conversation = conversations.get(conn, conversation.id)
    turn = TurnRecord(
        conversation.id,
        token_hex(8),
        purpose,
        turns.State.RUNNING,
        speaker,
        head.sent_at,
        payer,
        now,
        tries=1,
        checkpoint=turns.Checkpoint(asked=tuple(known.readings[item].said for item in asks), bounds=bounds),
        persona=persona,
    )
    turn = turns.add(conn, turn)
    added: list[Entry] = (
        [_SCHEDULED]
        if purpose is Purpose.REPORT
        else [_kept(conn, conversation, *post) for post in known.earlier or ()]
    )
    added += (reading.said for reading in readings if reading.said.speaker.tier is not Tier.BLOCKED)
    log.append(conn, conversation.id, turn.id, transcript.first + len(transcript.entries), added)
    consume(conn, conversation.id, dict(zip(items, readings, strict=True)), now)
    return Start(conversation, turn, replace(transcript, entries=[*transcript.entries, *added]))


def _kept(conn: Connection, conversation: Conversation, ref: MessageRef | None, entry: Said | Note) -> Entry:
    """An earlier post gets an inbox item too, by which it is found if it is deleted."""
    if not ref or isinstance(entry, Note):
        return entry
    key = EARLIER + message_key(platform_of(conversation.place), ref)
    item = next(iter(inbox.find(conn, key)), None) or inbox.add(
        conn, key, conversation.id, Kind.HEARD, State.DONE, entry.speaker.person, "", entry.at
    )
    return replace(entry, source=item.id)


def consume(conn: Connection, conversation: int, readings: Mapping[Item, Reading], now: float) -> None:
    """In the transaction that appends them to the log."""
    inbox.finish(conn, readings)
    for reading in readings.values():
        if reading.problems:
            outbox.say(conn, conversation, voice.files_failed(reading.problems), now)
