"""Stop names a request, so that a late one cannot hit the next."""

from sqlalchemy import Connection

from bot.conversations.holding import cards
from bot.domain import voice
from bot.domain.people import Speaker
from bot.policy.decide import may_stop
from bot.store import actions, inbox, outbox, turns
from bot.store.turns import State, TurnRecord


def meant(conn: Connection, conversation: int, person: str, sent_at: float) -> TurnRecord | None:
    """The work in progress, or else the person's own latest card, or else anyone's."""
    candidates = [turn for turn in turns.unfinished(conn, conversation) if turn.asked_at <= sent_at]
    if candidates and candidates[0].state is State.RUNNING:
        return candidates[0]
    return max(candidates, key=lambda turn: (turn.speaker.person == person, turn.id), default=None)


def stop(
    conn: Connection, conversation: int, request: str, by: Speaker, sent_at: float, now: float
) -> str | None:
    """Returns the reason, if nothing was stopped."""
    turn = next((turn for turn in turns.unfinished(conn, conversation) if turn.request == request), None)
    if not turn:
        return voice.NOTHING_TO_STOP
    if not may_stop(by, turn.speaker):
        return voice.cannot_stop(turn.speaker.tier)
    if turn.state is State.HELD:
        for action in actions.pending(conn, conversation):
            if action.turn == turn.id:
                cards.settle(conn, action, actions.State.WITHDRAWN, now, actions.Decision(by, ""), by.name)
    else:
        turns.stop(conn, turn, by.name)
    withdraw(conn, conversation, turn.speaker.person, sent_at, now)
    return None


def withdraw(conn: Connection, conversation: int, person: str, sent_at: float, now: float) -> bool:
    """Take back what the person had queued by then."""
    queued = [
        item
        for item in inbox.queue(conn, conversation)
        if item.state is inbox.State.WAITING and item.person == person and item.sent_at <= sent_at
    ]
    inbox.finish(conn, queued)
    if queued:
        outbox.say(conn, conversation, voice.withdrew(len(queued)), now)
    return bool(queued)
