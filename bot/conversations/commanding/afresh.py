"""Starting afresh: the only thing that raises a conversation's trust floor, or lowers its audience."""

from sqlalchemy import Connection

from bot.conversations.holding import cards, offers
from bot.domain import voice
from bot.store import actions, conversations, grants, inbox, log, turns


class Exposed(Exception):
    """The conversation holds results that not everyone who can now read its place may see."""


def start(conn: Connection, id: int, first: int, now: float) -> None:
    """`first` is the log entry with which the new context and workspace begin."""
    for action in actions.pending(conn, id):
        cards.close(conn, action, actions.State.WITHDRAWN, now)
    for turn in turns.unfinished(conn, id):
        if turn.state is turns.State.READY and turn.action:  # Its calls were written in the old context.
            turns.stop(conn, turn, voice.A_FRESH_START)
    for item in inbox.parked(conn, id):
        offers.retract(conn, item)
    grants.erase(conn, id)
    log.drop_all_results(conn, id)
    conversations.update(conn, id, context_from=first, era_from=first)
