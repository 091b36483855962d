"""A card's life, from posting to its one decision."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection

from bot.conversations.holding.card_view import card
from bot.domain import voice
from bot.domain.chat import Post
from bot.domain.messages import Outcome, Usage
from bot.domain.people import Speaker
from bot.store import actions, audit, conversations, outbox, turns
from bot.store.actions import Action, Decision, State
from bot.store.audit import Kind
from bot.store.conversations import Conversation
from bot.store.signals import FollowUp, emit
from bot.tools.tool import Listed
from bot.tools.toolbox import Toolbox, Viewer

MOST_PINGS = 10
_KINDS = {
    State.APPROVED: Kind.APPROVED,
    State.DENIED: Kind.DENIED,
    State.EXPIRED: Kind.EXPIRED,
    State.WITHDRAWN: Kind.WITHDRAWN,
    State.REPLACED: Kind.EDITED,
}


def open_card(conn: Connection, action: Action, now: float) -> None:
    actions.add(conn, action)
    post, label, id = card(action), _label(action), action.conversation
    outbox.add(conn, id, replace(post, notify=action.present[:MOST_PINGS]), now, label=label)
    if action.absent:
        outbox.say(conn, id, voice.card_sent_on(action.call.needs), now)
    elif not action.present:
        outbox.say(conn, id, voice.nobody_told(action.call.needs), now)
    for person in action.absent:
        copy(conn, action, person, now)
    for call in action.calls if action.call.is_approval else ():
        about = {"arguments": call.arguments, "reason": call.reason, **audit_of(action.requester)}
        entry = audit.Entry(
            now, Kind.HELD, action.requester.person, id, call.tool, action.id, call.call_id, about
        )
        audit.record(conn, entry)


def copy(conn: Connection, action: Action, person: str, now: float) -> None:
    outbox.add(conn, action.conversation, card(action), now, label=_label(action), recipient=person)


def tool_of(toolbox: Toolbox, action: Action, conversation: Conversation) -> Listed | None:
    """As its requester would be offered it now."""
    viewer = Viewer(action.requester.person, conversation.place, conversation.direct)
    return toolbox.catalog(viewer=viewer).named(action.call.tool)


def audit_of(speaker: Speaker) -> dict[str, Any]:
    return {"name": speaker.name, "tier": str(speaker.tier)}


def record(conn: Connection, action: Action, kind: Kind, decision: Decision | None, now: float) -> None:
    if action.call.is_approval:
        person, about = (decision.by.person, audit_of(decision.by)) if decision else ("", {})
        about |= {"reason": decision.answer} if decision and decision.answer else {}
        tool = action.call.tool
        audit.record(
            conn, audit.Entry(now, kind, person, action.conversation, tool, action.id, content=about)
        )


def mark(conn: Connection, action: Action, state: State, now: float, decision: Decision | None) -> bool:
    """False if it was settled already."""
    if settled := actions.settle(conn, action, state, decision):
        # An approved call starts first. If it is quick, one edit then shows the verdict and the outcome.
        outbox.revise(conn, _label(action), card(settled), at_once=state is not State.APPROVED)
        record(conn, settled, _KINDS[state], decision, now)
    return bool(settled)


def close(
    conn: Connection, action: Action, state: State, now: float, decision: Decision | None = None
) -> turns.TurnRecord | None:
    """Settle the card and end the turn that it held, which is returned. None if it was settled already."""
    if not mark(conn, action, state, now, decision):
        return None
    held = turns.get(conn, action.turn)
    turns.end(conn, held)
    return held


def settle(
    conn: Connection,
    action: Action,
    state: State,
    now: float,
    decision: Decision | None = None,
    stopped_by: str | None = None,
) -> None:
    """Close the card, and put the turn that gives its calls their results at the front of the queue."""
    if held := close(conn, action, state, now, decision):
        follow_up = replace(
            held,
            state=turns.State.READY,
            action=action.id,
            tries=0,
            stopped_by=stopped_by,
            usage=Usage(),
            dollars=0,
            began_at=now,
            outcome=None,
            ended_at=None,
        )
        turns.add(conn, follow_up)
        emit(conn, FollowUp(conversations.get(conn, held.conversation), held.speaker.person))


def answer_in_thread(conn: Connection, conversation: Conversation, person: str, now: float) -> bool:
    """Whoever is asked something and writes instead has answered. Their message steers the follow-up."""
    for action in actions.pending(conn, conversation.id):
        if action.call.is_question and action.requester.person == person:
            settle(conn, action, State.APPROVED, now, Decision(action.requester, conversation.place))
            return True
    return False


def tend(conn: Connection, now: float) -> float | None:
    """Expire and remind. Returns when that is next due."""
    if (due := actions.next_due(conn)) is None or due > now:
        return due
    for action in actions.overdue(conn, now):
        settle(conn, action, State.EXPIRED, now)
        notice = voice.QUESTION_EXPIRED if action.call.is_question else voice.card_expired(action.call.tool)
        outbox.say(conn, action.conversation, notice, now)
    for action in actions.claim_reminders(conn, now):
        _remind(conn, action, now)
    return actions.next_due(conn)


def _remind(conn: Connection, action: Action, now: float) -> None:
    voted = {vote.by.person for vote in action.votes}
    post = Post(voice.reminder(action.call.tool, action.expires_at))
    if present := tuple(person for person in action.present if person not in voted):
        outbox.add(conn, action.conversation, replace(post, notify=present[:MOST_PINGS]), now)
    for person in action.absent:
        if person not in voted:
            outbox.add(conn, action.conversation, post, now, recipient=person)


def show(conn: Connection, action: Action, outcomes: Sequence[Outcome] = ()) -> None:
    outbox.revise(conn, _label(action), card(action, outcomes))


def blank(conn: Connection, action: Action) -> None:
    """Show a withdrawn card without its call, so that the outbox keeps no copy of that."""
    outbox.revise(conn, _label(action), Post(voice.WITHDRAWN))


def _label(action: Action) -> str:
    return f"card:{action.id}"
