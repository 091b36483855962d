"""A turn's last commit. What people are told is written with the state that it reports."""

import asyncio
from collections.abc import Sequence
from secrets import token_hex

from sqlalchemy import Connection

from bot.agent.loop import OutOfSteps
from bot.conversations import cards, offers
from bot.conversations.interruption import Interrupted
from bot.conversations.services import Services
from bot.conversations.turn import LiveTurn, Write
from bot.conversations.work import Ending, Failed, Over
from bot.delivery.split import split
from bot.domain import voice
from bot.domain.chat import File, Post
from bot.domain.messages import Finish, Note, Reply
from bot.domain.tools import HeldCall
from bot.store import inbox, outbox
from bot.store.actions import Action
from bot.store.turns import Purpose, State

MOST_NOTICES = 5
MOST_POSTS = 5
"""An answer that would take more is shown by its start, and attached whole."""
FILE = "answer.md"
_SPLIT_IN_A_THREAD = 20_000


async def finish(turn: LiveTurn, ending: Ending, draft: str | None, services: Services) -> None:
    """`draft` is the key of the one that an answer may replace."""
    try:
        if isinstance(ending, HeldCall):
            await turn.end(State.HELD, [await _card(turn, ending, services)])
        elif turn.interruption.stopped_by is None:
            await turn.end(State.ENDED, await _last_words(turn, ending, draft, services))
        else:
            raise Interrupted
    except Interrupted:
        by = turn.interruption.stopped_by or ""
        _abandon(turn, services, f"{by} stopped this request. Do not go on with it unless asked.")
        words = await _posts(turn, [voice.stopped(by, turn.checkpoint.ran)], services)
        await turn.end(State.ENDED, words, stopped=True)


async def _card(turn: LiveTurn, call: HeldCall, services: Services) -> Write:
    present, able = await services.people.approvers(call.approver, turn.speaker, turn.conversation.place)
    now = services.now()
    expires_at = now + 3600 * services.settings.limits.card_hours
    action = Action(token_hex(12), turn.conversation.id, turn.record.id, turn.speaker, call, expires_at)
    return lambda conn: cards.open_card(conn, action, present, able, now)


async def _last_words(turn: LiveTurn, ending: Ending, draft: str | None, services: Services) -> list[Write]:
    limits, ran = services.settings.limits, turn.checkpoint.ran
    match ending:
        case Reply(text=text, finish=how):
            mishap = {Finish.CUT: voice.ANSWER_CUT, Finish.REFUSED: voice.DECLINED}.get(how, "")
            return await _posts(turn, [services.clean(text), mishap], services, draft)
        case OutOfSteps():
            _abandon(turn, services, "This request ended at its limit of steps.")
            words = [voice.out_of_steps(limits.steps_per_turn, ran)]
        case Over.INTERRUPTED:
            _abandon(turn, services, "This request ended at its time limit.")
            words = [voice.out_of_time(limits.work_minutes, ran)]
        case Failed(notice):
            _abandon(turn, services, "This request failed. Do not go on with it unless asked.")
            return [*await _posts(turn, [], services), _retry(turn, notice, services.now())]
        case Over.COMPACTED:
            words = [voice.COMPACTED]
        case Over.NOTHING_TO_COMPACT:
            words = [voice.NOTHING_TO_COMPACT]
        case _:
            _abandon(turn, services, "This request was dropped. Do not go on with it unless asked.")
            words = []
    return await _posts(turn, words, services)


def _abandon(turn: LiveTurn, services: Services, why: str) -> None:
    """Give every call its result, so that the log stands on its own."""
    if turn.checkpoint.started:
        turn.settle(services.agent.executor.cut_off(turn.pending[0]))
    turn.skip_pending(why)
    if turn.record.purpose is not Purpose.COMPACT:
        turn.append(Note(why))


async def _posts(
    turn: LiveTurn, words: Sequence[str], services: Services, draft: str | None = None
) -> list[Write]:
    lines = list(filter(None, [*words, *turn.checkpoint.notices[-MOST_NOTICES:]]))
    text, fits = "\n\n".join(lines), services.connections.of(turn.conversation.place).fits
    parts = (
        split(text, fits) if len(text) < _SPLIT_IN_A_THREAD else await asyncio.to_thread(split, text, fits)
    )
    posts = [Post(part) for part in parts]
    if len(posts) > MOST_POSTS:
        closing = split("\n\n".join([voice.answer_attached(FILE), *lines[1:]]), fits)
        posts[1:] = [Post(closing[0], file=File(FILE, lines[0])), *map(Post, closing[1:])]
    id, now = turn.conversation.id, services.now()

    def say(conn: Connection) -> None:
        for post in posts:
            outbox.add(conn, id, post, now, replaces=draft if post is posts[0] else None)

    return [say]


def _retry(turn: LiveTurn, notice: str, now: float) -> Write:
    id, person = turn.conversation.id, turn.speaker.person
    kind, text = inbox.Kind.LATER, voice.try_again("\n".join(said.text for said in turn.asked))
    if turn.record.purpose is Purpose.COMPACT:
        kind, text = inbox.Kind.COMMAND, "!compact"

    def offer(conn: Connection) -> None:
        item = inbox.add(conn, f"retry:{turn.record.id}", id, kind, inbox.State.PARKED, person, text, now)
        offers.offer(conn, id, item, notice, voice.RETRY, now)

    return offer
