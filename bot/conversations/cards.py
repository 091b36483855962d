"""A held call's card, from posting to its one decision."""

import json
from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import Connection

from bot.domain import voice
from bot.domain.chat import FORM, Button, File, Post
from bot.domain.messages import Outcome, Usage
from bot.domain.people import Speaker
from bot.store import actions, outbox, turns
from bot.store.actions import Action, Decision, State
from bot.store.conversations import Conversation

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


def answer_in_thread(conn: Connection, conversation: Conversation, speaker: Speaker) -> bool:
    """Whoever is asked something and writes instead has answered. Their message steers the follow-up."""
    for action in actions.pending(conn, conversation.id):
        if action.call.is_question and action.requester.person == speaker.person:
            settle(conn, action, State.APPROVED, Decision(speaker, conversation.place))
            return True
    return False


def expire_overdue(conn: Connection, now: float) -> float | None:
    """Returns when the next card expires."""
    for action in actions.overdue(conn, now):
        settle(conn, action, State.EXPIRED)
        outbox.say(
            conn,
            action.conversation,
            voice.QUESTION_EXPIRED if action.call.is_question else voice.card_expired(action.call.tool),
            now,
        )
    return actions.next_expiry(conn)


def show(conn: Connection, action: Action, outcome: Outcome | None = None) -> None:
    outbox.revise(conn, _label(action), _card(action, outcome))


def blank(conn: Connection, action: Action) -> None:
    """Show a withdrawn card without its call, so that the outbox keeps no copy of that."""
    outbox.revise(conn, _label(action), Post(voice.WITHDRAWN))


def verdict(action: Action, outcome: Outcome | None = None) -> str:
    if action.decision and action.call.is_question:
        return voice.answered(action.decision.answer) if action.state is State.APPROVED else voice.SKIPPED
    if action.decision:
        name = action.decision.by.name
        return voice.approved(name, outcome) if action.state is State.APPROVED else voice.denied(name)
    return voice.EXPIRED if action.state is State.EXPIRED else voice.WITHDRAWN


def on_page(action: Action) -> Post:
    """A page holds no file, and nobody may approve what they cannot see."""
    card = _card(action)
    return Post(f"{card.text}\n- {voice.DECIDE_ON_THE_CARD}") if card.file else card


def _label(action: Action) -> str:
    return f"card:{action.id}"


def _question(action: Action) -> Post:
    arguments, name = action.call.arguments, action.requester.name
    if action.state is not State.PENDING:
        return Post(voice.question(name, arguments["question"], verdict(action)))
    choices = enumerate(arguments.get("choices", ()))
    buttons = [
        Button(" ".join(choice.split()), f"choose:{action.id}:{n}", "primary") for n, choice in choices
    ]
    buttons.append(Button(voice.OTHER if buttons else voice.ANSWER, f"{FORM}{action.id}"))
    buttons.append(Button(voice.SKIP, f"deny:{action.id}"))
    return Post(voice.question(name, arguments["question"]), buttons=tuple(buttons))


def _card(action: Action, outcome: Outcome | None = None) -> Post:
    if action.call.is_question:
        return _question(action)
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
