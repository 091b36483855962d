"""A turn's last commit. What people are told is written with the state that it reports."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from secrets import token_hex

from sqlalchemy import Connection

from bot.agent.loop import OutOfSteps, Quiet
from bot.conversations import cards, offers, personas, spending
from bot.conversations.budgets import EVERYONE, OverBudget
from bot.conversations.interruption import Interrupted
from bot.conversations.journal import Write
from bot.conversations.services import Services
from bot.conversations.turn import LiveTurn
from bot.conversations.work import Ending, Failed, Over, settle_cut_off
from bot.delivery.split import split
from bot.domain import events, voice
from bot.domain.chat import Button, File, MessageRef, Post
from bot.domain.messages import Finish, Note, Outcome, Reply, ToolResult
from bot.domain.voice import tools as tool_words
from bot.store import inbox, outbox
from bot.store.actions import Action
from bot.store.turns import Purpose, State
from bot.tools.executor import Held

MOST_NOTICES = 5
MOST_POSTS = 5
"""An answer that would take more is shown by its start, and attached whole."""
FILE = "answer.md"
_SPLIT_IN_A_THREAD = 20_000


async def finish(turn: LiveTurn, ending: Ending, draft: str | None, services: Services) -> None:
    """`draft` is the key of the one that an answer may replace."""
    try:
        if isinstance(ending, Held):
            await _end(turn, events.Ending.HELD, "", [await _card(turn, ending, services)])
        elif turn.interruption.stopped_by is None:
            await _end(turn, _kind_of(ending), *await _last_words(turn, ending, draft, services))
        else:
            raise Interrupted
    except Interrupted:
        by = turn.interruption.stopped_by or ""
        _abandon(turn, f"{by} stopped this request. Do not go on with it unless asked.")
        text = voice.stopped(by, turn.checkpoint.ran)
        await _end(turn, events.Ending.STOPPED, text, await _posts(turn, [text], services))


def _kind_of(ending: Ending) -> events.Ending:
    match ending:
        case Reply() | ToolResult(outcome=Outcome.DONE) | Over.COMPACTED | Over.NOTHING_TO_COMPACT:
            return events.Ending.ANSWERED
        case Quiet():
            return events.Ending.QUIET
        case OverBudget() | OutOfSteps() | Over.INTERRUPTED:
            return events.Ending.LIMITED
        case Failed() | ToolResult():
            return events.Ending.FAILED
    return events.Ending.DROPPED


async def _end(turn: LiveTurn, kind: events.Ending, text: str, writes: Sequence[Write]) -> None:
    services, now = turn.services, turn.services.now()
    record = turn.record = replace(turn.record, outcome=kind, ended_at=now)
    ended = events.TurnEnded(turn.info, kind, text, record.usage, record.dollars, now - record.began_at)

    def tell_features(conn: Connection) -> None:
        for feature in services.features:
            if feature.on_end:
                feature.on_end(conn, services, ended)

    state = State.HELD if kind is events.Ending.HELD else State.ENDED
    await turn.save([*writes, tell_features], state=state, stopped=kind is events.Ending.STOPPED)
    services.observe(lambda: ended)


async def _card(turn: LiveTurn, held: Held, services: Services) -> Write:
    first, limits, now = held.calls[0], services.settings.limits, services.now()
    present, absent = await services.people.approvers(first.needs, turn.speaker, turn.place, services.policy)
    expires_at, remind_at = now + 3600 * limits.card_hours, now + 60 * limits.remind_minutes
    action = Action(
        token_hex(12),
        turn.conversation.id,
        turn.record.id,
        turn.speaker,
        held.calls,
        turn.floor,
        expires_at,
        remind_at if first.is_approval else None,
        present,
        absent,
    )
    return lambda conn: cards.open_card(conn, action, now)


async def _last_words(
    turn: LiveTurn, ending: Ending, draft: str | None, services: Services
) -> tuple[str, list[Write]]:
    """The answer or the notice, and what posts it."""
    limits, ran = services.settings.limits, turn.checkpoint.ran
    match ending:
        case Reply(text=text, finish=how):
            mishap = {Finish.CUT: voice.ANSWER_CUT, Finish.REFUSED: voice.DECLINED}.get(how, "")
            text, dry = services.clean(text), tool_words.DRY_RUN_MARK if turn.dry_run else ""
            labelled = turn.persona and turn.conversation.choices.labelled
            shown = f"{voice.speaking_as(turn.persona)}\n\n{text}" if labelled else text
            posts = await _posts(turn, [shown, mishap, dry], services, draft)
            return text, [*posts, *_dm_offer(turn, services.now())]
        case ToolResult(text=text, outcome=outcome):
            explained = outcome in (Outcome.NOT_RUN, Outcome.UNKNOWN) and turn.checkpoint.notices
            told = turn.checkpoint.notices[-1] if explained else text  # The result is worded for a model.
            return told, await _posts(turn, [] if explained else [tool_words.result(text)], services)
        case Quiet():
            return "", []
        case OverBudget(budget=budget):
            _abandon(turn, "This request ended at a spending limit.")
            notice = voice.over_budget(
                spending.in_words(budget, services), ran, own=budget.payer == turn.record.payer
            )
            raises = {EVERYONE: "", turn.record.payer: str(turn.record.id)}.get(budget.payer)
            return notice, [*await _posts(turn, [], services), _retry(turn, notice, services.now(), raises)]
        case Over.EXPOSED:
            _abandon(turn, "This request was dropped.")
            turn.start_afresh(f"{voice.EXPOSED} {voice.already_ran(ran)} {voice.ASK_AGAIN}")
            return voice.EXPOSED, []
        case OutOfSteps():
            _abandon(turn, "This request ended at its limit of steps.")
            words = [voice.out_of_steps(limits.steps_per_turn, ran)]
        case Over.INTERRUPTED:
            _abandon(turn, "This request ended at its time limit.")
            words = [voice.out_of_time(limits.work_minutes, ran)]
        case Failed(notice):
            _abandon(turn, "This request failed. Do not go on with it unless asked.")
            return notice, [*await _posts(turn, [], services), _retry(turn, notice, services.now())]
        case Over.COMPACTED:
            words = [voice.COMPACTED]
        case Over.NOTHING_TO_COMPACT:
            words = [voice.NOTHING_TO_COMPACT]
        case _:
            _abandon(turn, "This request was dropped. Do not go on with it unless asked.")
            words = []
    return "".join(words), await _posts(turn, words, services)


def _abandon(turn: LiveTurn, why: str) -> None:
    """Give every call its result, so that the log stands on its own."""
    settle_cut_off(turn)
    turn.skip_pending(why)
    if turn.record.purpose is not Purpose.COMPACT:
        turn.append(Note(why))


async def _posts(
    turn: LiveTurn, words: Sequence[str], services: Services, draft: str | None = None
) -> list[Write]:
    lines = list(filter(None, [*words, *turn.checkpoint.notices[-MOST_NOTICES:]]))
    text, channel = "\n\n".join(lines), services.connections.of(turn.conversation.place)

    def fits(part: str) -> bool:
        """With room for the mark that a resend may need."""
        return channel.fits(f"{part}\n\n{voice.POSSIBLE_REPEAT}")

    parts = (
        split(text, fits) if len(text) < _SPLIT_IN_A_THREAD else await asyncio.to_thread(split, text, fits)
    )
    posts = [Post(part) for part in parts]
    if len(posts) > MOST_POSTS:
        closing = split("\n\n".join([voice.answer_attached(FILE), *lines[1:]]), fits)
        posts[1:] = [Post(closing[0], file=File(FILE, lines[0])), *map(Post, closing[1:])]
    id, now = turn.conversation.id, services.now()

    def say(conn: Connection) -> None:
        for post in (*posts, *turn.checkpoint.files):
            outbox.add(conn, id, post, now, replaces=draft if posts and post is posts[0] else None)

    return [say]


def _own_words(turn: LiveTurn) -> bool:
    return all(said.trust >= turn.speaker.tier for said in turn.asked)


def _dm_offer(turn: LiveTurn, now: float) -> list[Write]:
    """Only the speaker's own words can go with them: files and quotes stay where they were posted."""
    id, speaker, text = turn.conversation.id, turn.speaker, "\n".join(said.text for said in turn.asked)
    if not (turn.checkpoint.better_in_dm and turn.attended and _own_words(turn) and not turn.dry_run):
        return []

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


def _retry(turn: LiveTurn, notice: str, now: float, raises: str | None = None) -> Write:
    """`raises` names, for an owner's button, the turn whose payer is at their limit. Empty for the total."""
    id, person = turn.conversation.id, turn.speaker.person
    kind, text = inbox.Kind.LATER, voice.try_again("\n".join(said.text for said in turn.asked))
    if turn.record.purpose is Purpose.COMPACT:
        kind, text = inbox.Kind.COMMAND, "!compact"
    elif turn.record.purpose is Purpose.REPORT:
        kind = inbox.Kind.TASK
    if not turn.asked and kind is not inbox.Kind.COMMAND:  # Its message was deleted.
        return lambda conn: outbox.say(conn, id, notice, now)
    source = None if _own_words(turn) else inbox.Source(MessageRef("", ""), foreign=True)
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
