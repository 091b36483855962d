"""Chat commands. Each is one transaction and one line in `COMMANDS`."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from secrets import token_hex

from sqlalchemy import Connection

from bot.conversations import cards, offers, stopping
from bot.conversations.services import Services
from bot.domain import voice
from bot.domain.chat import CommandSpec
from bot.domain.people import Speaker, Tier
from bot.store import actions, conversations, inbox, log, outbox, turns
from bot.store.conversations import Conversation
from bot.store.inbox import Item, Kind
from bot.store.signals import Erased, emit
from bot.tools.workspace import Workspace


@dataclass(frozen=True, slots=True)
class Invocation:
    conversation: Conversation
    speaker: Speaker
    item: Item
    services: Services
    now: float


@dataclass(frozen=True, slots=True)
class Command:
    summary: str
    run: Callable[[Connection, Invocation], str | None] | None = None
    """Returns what to say."""
    tells: Callable[[Speaker], str] | None = None
    """In place of `run`, for one that needs no conversation."""
    private: bool = False
    """As a slash command, only its sender gets the answer."""
    urgent: bool = False
    """Bypasses the queue."""
    guarded: bool = False
    """In a shared thread, for its starter or an admin."""
    carries: Kind | None = None
    """The text after it is queued as this."""


def parse(text: str) -> tuple[str, str] | None:
    """The command's name and the text after it. An unknown `!word` is ordinary text."""
    found = re.fullmatch(r"!(\w+)(?:\s+(.*))?", text.strip(), re.DOTALL)
    return (found[1].lower(), found[2] or "") if found and found[1].lower() in COMMANDS else None


def execute(conn: Connection, called: Invocation) -> None:
    conversation, speaker = called.conversation, called.speaker
    name = called.item.text.split()[0].removeprefix("!")
    command = COMMANDS[name]
    trusted = not conversation.shared or speaker.person == conversation.starter or speaker.tier >= Tier.ADMIN
    if command.guarded and not trusted:
        answer: str | None = voice.starter_only(name)
    else:
        answer = command.run(conn, called) if command.run else command.tells and command.tells(speaker)
    if answer:
        outbox.say(conn, conversation.id, answer, called.now)


def _stop(conn: Connection, called: Invocation) -> str | None:
    """For someone else's turn, which takes a tier. Intake has named the request."""
    id, item = called.conversation.id, called.item
    if refusal := stopping.stop(conn, id, item.text.split()[1], called.speaker, item.sent_at, called.now):
        stopping.withdraw(conn, id, item.person, item.sent_at, called.now)
    return refusal


def _status(conn: Connection, called: Invocation) -> str:
    id, compactor = called.conversation.id, called.services.agent.compactor
    running = [turn for turn in turns.unfinished(conn, id) if turn.state is turns.State.RUNNING]
    return voice.status(
        running[0].speaker.name if running else None,
        sum(item.state is inbox.State.WAITING for item in inbox.queue(conn, id)),
        len(actions.pending(conn, id)),
        compactor.size(log.read(conn, id, called.conversation.context_from)),
        compactor.window,
        turns.usage_of(conn, id).total,
        called.speaker.tier,
    )


def _help(_speaker: Speaker) -> str:
    lines = (f"- `!{name}{' TEXT' if c.carries else ''}`: {c.summary}" for name, c in COMMANDS.items())
    return "\n".join([voice.HELP, "", *lines])


def _compact(conn: Connection, called: Invocation) -> None:
    id, purpose, state = called.conversation.id, turns.Purpose.COMPACT, turns.State.READY
    turns.add(conn, turns.TurnRecord(id, token_hex(8), purpose, state, called.speaker, called.item.sent_at))


def _new(conn: Connection, called: Invocation) -> str:
    id = called.conversation.id
    for action in actions.pending(conn, id):
        cards.close(conn, action, actions.State.WITHDRAWN)
    for item in inbox.parked(conn, id):
        offers.retract(conn, item)
    inbox.finish(conn, (i for i in inbox.queue(conn, id) if i.kind is Kind.HEARD and i.id < called.item.id))
    conversations.update(conn, id, context_from=log.end(conn, id) or called.conversation.context_from)
    return voice.STARTED_AFRESH


def _forget(conn: Connection, called: Invocation) -> str:
    """Message ids stay, so that nothing is answered again, and so do token counts."""
    id = called.conversation.id
    waiting = actions.pending(conn, id)
    _new(conn, called)
    for action in waiting:
        cards.blank(conn, action)
    for part in (log, actions, outbox):
        part.erase(conn, id)
    conversations.update(conn, id, title="")
    # Before the commit, so that no crash can leave them behind. Doing it twice is harmless.
    Workspace(called.services.settings.data_dir, id).erase()
    emit(conn, Erased(id))
    return voice.FORGOTTEN


COMMANDS = {
    "stop": Command("stop the work in progress", _stop, urgent=True),
    "steer": Command("add to what I am doing for you", carries=Kind.ASK),
    "queue": Command("ask this once I am done", carries=Kind.LATER),
    "status": Command(
        "what is running and waiting, and how full the context is", _status, urgent=True, private=True
    ),
    "compact": Command("summarise the conversation to make room", _compact, guarded=True),
    "new": Command("archive the conversation and start afresh", _new, guarded=True),
    "forget": Command("delete my copy of the conversation and its files", _forget, guarded=True),
    "whoami": Command("your id and tier", tells=voice.who_you_are, urgent=True),
    "help": Command("this list", tells=_help, urgent=True),
}
SPECS = [CommandSpec(name, command.summary, bool(command.carries)) for name, command in COMMANDS.items()]
