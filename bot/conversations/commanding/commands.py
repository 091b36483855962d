"""Chat commands. Each is one transaction and one line in `COMMANDS`."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from secrets import token_hex

from sqlalchemy import Connection

from bot.conversations import personas
from bot.conversations.commanding import afresh, spending, stopping
from bot.conversations.feature import Act, Asker, Command, Invocation
from bot.conversations.holding import approvals, cards, granting
from bot.conversations.services import Services
from bot.domain import voice
from bot.domain.people import Speaker, Tier
from bot.store import actions, erasure, inbox, log, outbox, turns
from bot.store.inbox import Kind
from bot.tools.skills import NO_SKILLS


def parse(text: str, known: Mapping[str, Command]) -> tuple[str, str] | None:
    """The command's name and the text after it. An unknown `!word` is ordinary text."""
    found = re.fullmatch(r"!(\w+)(?:\s+(.*))?", text.strip(), re.DOTALL)
    return (found[1].lower(), found[2] or "") if found and found[1].lower() in known else None


def execute(conn: Connection, called: Invocation) -> None:
    conversation, speaker = called.conversation, called.speaker
    name = called.item.text.split()[0].removeprefix("!")
    command = called.services.commands[name]
    trusted = not conversation.shared or speaker.person == conversation.starter or speaker.tier >= Tier.ADMIN
    if command.guarded and not trusted:
        outbox.say(conn, conversation.id, voice.starter_only(name), called.now)
    elif command.run and (answer := command.run(conn, called)):
        outbox.say(conn, conversation.id, answer, called.now)


def _stop(conn: Connection, called: Invocation) -> str | None:
    """For someone else's turn, which takes a tier. Intake has named the request."""
    id, item = called.conversation.id, called.item
    if refusal := stopping.stop(conn, id, item.text.split()[1], called.speaker, item.sent_at, called.now):
        stopping.withdraw(conn, id, item.person, item.sent_at, called.now)
    return refusal


def _status(conn: Connection, called: Invocation) -> str:
    id, services = called.conversation.id, called.services
    persona = personas.of(services.settings, called.conversation)
    model = personas.model(services, called.conversation, persona)
    catalog = personas.catalog(services, persona, frozenset())
    compactor = personas.agent(services, persona, model, catalog, NO_SKILLS).compactor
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


def _help(_conn: Connection, _speaker: Speaker, services: Services) -> str:
    listed = services.commands.items()
    lines = (f"- `{f'!{name} {c.takes}'.strip()}`: {c.summary}" for name, c in listed)
    return "\n".join([voice.HELP, "", *lines])


def _compact(conn: Connection, called: Invocation) -> None:
    services, speaker = called.services, called.speaker
    turn = turns.TurnRecord(
        called.conversation.id,
        token_hex(8),
        turns.Purpose.COMPACT,
        turns.State.READY,
        speaker,
        asked_at=called.item.sent_at,
        payer=services.policy.identity(speaker.person),
        began_at=called.now,
        persona=personas.of(services.settings, called.conversation),
    )
    turns.add(conn, turn)


def _new(conn: Connection, called: Invocation) -> str:
    id = called.conversation.id
    inbox.finish(conn, (i for i in inbox.queue(conn, id) if i.kind is Kind.HEARD and i.id < called.item.id))
    afresh.start(conn, id, log.end(conn, id) or called.conversation.context_from, called.now)
    return voice.STARTED_AFRESH


def _forget(conn: Connection, called: Invocation) -> str:
    id = called.conversation.id
    waiting = actions.pending(conn, id)
    _new(conn, called)
    for action in waiting:
        cards.blank(conn, action)
    erasure.forget(conn, id, called.services.settings.data_dir, called.now, called.speaker.person)
    return voice.FORGOTTEN


def _anywhere(summary: str, answer: Callable[[Connection, Speaker, Services], str]) -> Command:
    """One that needs neither a conversation nor the platform."""

    async def prepare(services: Services, asker: Asker) -> Act:
        return lambda conn: answer(conn, asker.speaker, services)

    return Command(summary, looks_up=prepare, urgent=True)


COMMANDS = {
    "stop": Command("stop the work in progress", _stop, urgent=True),
    "steer": Command("add to what I am doing for you", carries=Kind.ASK, takes="TEXT"),
    "queue": Command("ask this once I am done", carries=Kind.LATER, takes="TEXT"),
    "status": Command(
        "what is running and waiting, and how full the context is", _status, urgent=True, private=True
    ),
    "compact": Command("summarise the conversation to make room", _compact, guarded=True),
    "new": Command("archive the conversation and start afresh", _new, guarded=True),
    "forget": Command("delete my copy of the conversation and its files", _forget, guarded=True),
    "approvals": Command("send you the cards that wait for you", looks_up=approvals.send_copies, urgent=True),
    "grants": Command(
        "what is allowed here for an hour, with buttons to revoke it",
        lambda conn, called: granting.show(conn, called.conversation, called.now),
        urgent=True,
    ),
    "usage": _anywhere("what you have spent today", spending.usage),
    "pause": _anywhere("hold all work, everywhere (owners)", partial(spending.pause, on=True)),
    "resume": _anywhere("go on after a pause (owners)", partial(spending.pause, on=False)),
    "whoami": _anywhere("your id and tier", lambda _, speaker, __: voice.who_you_are(speaker)),
    "help": _anywhere("this list", _help),
}
