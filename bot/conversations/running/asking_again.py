"""What a turn that fell short offers: the same request again, here or in a DM."""

from dataclasses import replace

from sqlalchemy import Connection

from bot.conversations import personas
from bot.conversations.holding import offers
from bot.conversations.running.journal import Write
from bot.conversations.running.turn import LiveTurn
from bot.domain import voice
from bot.domain.chat import Button, MessageRef, Post
from bot.store import inbox, outbox
from bot.store.turns import Purpose


def _own_words(turn: LiveTurn) -> bool:
    return all(said.trust >= turn.speaker.tier for said in turn.asked)


def in_a_dm(turn: LiveTurn) -> list[Write]:
    """Only the speaker's own words can go with them: files and quotes stay where they were posted."""
    id, speaker, text = turn.conversation.id, turn.speaker, "\n".join(said.text for said in turn.asked)
    if not (turn.checkpoint.better_in_dm and turn.attended and _own_words(turn) and not turn.dry_run):
        return []
    now = turn.services.now()

    def offer(conn: Connection) -> None:
        item = inbox.add(
            conn,
            f"dm:{turn.record.id}",
            id,
            inbox.Kind.LATER,
            inbox.State.PARKED,
            speaker.person,
            text,
            now,
            bounds=turn.bounds,
        )
        button = Button(voice.CONTINUE_IN_DM, f"dm:{item.id}", "primary")
        offers.offer(conn, id, item, Post(voice.DM_OFFER, buttons=(button,)), now)

    return [offer]


def retry(turn: LiveTurn, notice: str, raises: str | None = None) -> Write:
    """`raises` names, for an owner's button, the turn whose payer is at their limit. Empty for the total."""
    id, person, now = turn.conversation.id, turn.speaker.person, turn.services.now()
    kind, text = inbox.Kind.LATER, voice.try_again("\n".join(said.text for said in turn.asked))
    if turn.record.purpose is Purpose.COMPACT:
        kind, text = inbox.Kind.COMMAND, "!compact"
    elif turn.record.purpose is Purpose.REPORT:
        kind = inbox.Kind.TASK
    if not turn.asked and kind is not inbox.Kind.COMMAND:  # Its message was deleted.
        return lambda conn: outbox.say(conn, id, notice, now)
    source = None if _own_words(turn) else inbox.Source(MessageRef.nowhere(), foreign=True)
    usual = turn.persona == personas.of(turn.services.settings, turn.conversation)
    bounds = turn.bounds if usual else replace(turn.bounds, persona=turn.persona)

    def offer(conn: Connection) -> None:
        item = inbox.add(
            conn,
            f"retry:{turn.record.id}",
            id,
            kind,
            inbox.State.PARKED,
            person,
            text,
            now,
            source,
            bounds,
        )
        more = [] if raises is None else [Button(voice.RAISE_LIMIT, f"raise:{item.id}:{raises}")]
        offers.offer(conn, id, item, Post(notice, buttons=(offers.button(item, voice.RETRY), *more)), now)

    return offer
