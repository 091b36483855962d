"""A held call's card, from posting to its one decision."""

import json
from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import Connection

from bot.domain import voice
from bot.domain.chat import Button, File, Post
from bot.domain.messages import Outcome, Usage
from bot.store import actions, outbox, turns
from bot.store.actions import Action, Decision, State

INLINE_UNITS = 1000
"""Arguments longer than this, in UTF-16 units, go in a file: Discord's whole message is 2,000."""
FILE = "arguments.json"
MOST_PINGS = 10


def open_card(
    conn: Connection, action: Action, present: Sequence[str], able: Sequence[str], now: float
) -> None:
    """`present` are the approvers who can see the thread. Without any, all who are `able` get a copy."""
    actions.add(conn, action)
    card, label = _card(action), _label(action)
    outbox.add(conn, action.conversation, replace(card, notify=tuple(present[:MOST_PINGS])), now, label=label)
    if able and not present:
        outbox.say(conn, action.conversation, voice.card_sent_on(action.call.approver), now)
        for person in able:
            outbox.add(conn, action.conversation, card, now, label=label, recipient=person)


def close(
    conn: Connection, action: Action, state: State, decision: Decision | None = None
) -> turns.TurnRecord | None:
    """Settle the card and end the turn that it held, which is returned. None if it was settled already."""
    settled = actions.settle(conn, action, state, decision)
    if not settled:
        return None
    show(conn, settled)
    held = turns.get(conn, action.turn)
    turns.end(conn, held)
    return held


def settle(
    conn: Connection,
    action: Action,
    state: State,
    decision: Decision | None = None,
    stopped_by: str | None = None,
) -> None:
    """Close the card, and put the turn that gives its calls their results at the front of the queue."""
    if held := close(conn, action, state, decision):
        follow_up = replace(held, state=turns.State.READY, action=action.id, tries=0, usage=Usage())
        turns.add(conn, replace(follow_up, stopped_by=stopped_by))


def expire_overdue(conn: Connection, now: float) -> float | None:
    """Returns when the next card expires."""
    for action in actions.overdue(conn, now):
        settle(conn, action, State.EXPIRED)
        outbox.say(conn, action.conversation, voice.card_expired(action.call.tool), now)
    return actions.next_expiry(conn)


def show(conn: Connection, action: Action, outcome: Outcome | None = None) -> None:
    outbox.revise(conn, _label(action), _card(action, outcome))


def blank(conn: Connection, action: Action) -> None:
    """Show a withdrawn card without its call, so that the outbox keeps no copy of that."""
    outbox.revise(conn, _label(action), Post(voice.WITHDRAWN))


def verdict(action: Action, outcome: Outcome | None = None) -> str:
    if action.decision:
        name = action.decision.by.name
        return voice.approved(name, outcome) if action.state is State.APPROVED else voice.denied(name)
    return voice.EXPIRED if action.state is State.EXPIRED else voice.WITHDRAWN


def _label(action: Action) -> str:
    return f"card:{action.id}"


def _card(action: Action, outcome: Outcome | None = None) -> Post:
    call, who, pending = action.call, action.requester, action.state is State.PENDING
    lines = (
        voice.card_terms(call.reason, call.approver, action.expires_at)
        if pending
        else [verdict(action, outcome)]
    )
    shown = _written(call.arguments)
    attached = len(shown.encode("utf-16-le")) > 2 * INLINE_UNITS
    if attached:
        lines.append(voice.arguments_attached(FILE, len(shown)))
    buttons = (
        Button(voice.APPROVE, f"approve:{action.id}", "primary"),
        Button(voice.DENY, f"deny:{action.id}", "danger"),
    )
    return Post(
        voice.card(call.tool, who.name, who.person, lines, pending=pending),
        verbatim="" if attached else shown,
        buttons=buttons if pending else (),
        file=File(FILE, shown) if attached and pending else None,
    )


def _written(arguments: object) -> str:
    """JSON of the same meaning, in which no character is hidden and none can end a code block."""
    text = json.dumps(arguments, indent=2, ensure_ascii=False)
    hidden = {char for char in set(text) if not char.isprintable()} - {"\n"}
    return text.translate(
        {ord(char): json.dumps(char)[1:-1] for char in hidden} | {0x60: r"\u0060", 0x7F: r"\u007f"}
    )
