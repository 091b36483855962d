"""A turn's last commit. What people are told is written with the state that it reports."""

from collections.abc import Sequence
from dataclasses import replace
from secrets import token_hex

from sqlalchemy import Connection

from bot.agent.loop import OutOfSteps, Quiet
from bot.conversations.budgets import EVERYONE, OverBudget
from bot.conversations.commanding import spending
from bot.conversations.holding import cards
from bot.conversations.running import answering, asking_again
from bot.conversations.running.interruption import Interrupted
from bot.conversations.running.journal import Write
from bot.conversations.running.turn import LiveTurn
from bot.conversations.running.work import Ending, Failed, Over, settle_cut_off
from bot.conversations.services import Services
from bot.domain import events, voice
from bot.domain.messages import Finish, Note, Outcome, Reply, ToolResult
from bot.domain.voice import tools as tool_words
from bot.store import outbox
from bot.store.actions import Action
from bot.store.turns import Purpose, State
from bot.tools.executor import Held


async def finish(turn: LiveTurn, ending: Ending, draft: str | None, services: Services) -> None:
    """`draft` is the key of the one that an answer may replace."""
    try:
        if isinstance(ending, Held):
            await _end(turn, events.Ending.HELD, "", [await _card(turn, ending, services)])
        elif turn.interruption.stopped_by is None:
            await _end(turn, _kind_of(turn, ending), *await _last_words(turn, ending, draft, services))
        else:
            raise Interrupted
    except Interrupted:
        by = turn.interruption.stopped_by or ""
        _abandon(turn, f"{by} stopped this request. Do not go on with it unless asked.")
        text = voice.stopped(by, turn.checkpoint.ran)
        await _end(turn, events.Ending.STOPPED, text, [await answering.posts(turn, [text])])


def _kind_of(turn: LiveTurn, ending: Ending) -> events.Ending:
    match ending:
        case Reply() | ToolResult(outcome=Outcome.DONE) | Over.COMPACTED | Over.NOTHING_TO_COMPACT:
            return events.Ending.ANSWERED
        case Quiet():
            return events.Ending.QUIET
        case OverBudget() | OutOfSteps() | Over.INTERRUPTED:
            return events.Ending.LIMITED
        case ToolResult(outcome=Outcome.NOT_RUN) if not turn.bounds.schedule:
            return events.Ending.DROPPED  # The policy worked. But a schedule's person must hear of it.
        case Failed() | ToolResult():
            return events.Ending.FAILED
    return events.Ending.DROPPED


async def _end(turn: LiveTurn, kind: events.Ending, text: str, writes: Sequence[Write]) -> None:
    services, now = turn.services, turn.services.now()
    record = turn.record = replace(turn.record, outcome=kind, ended_at=now)
    ended = events.TurnEnded(turn.info, kind, text, record.usage, record.dollars, now - record.began_at)

    def conclude(conn: Connection) -> None:
        for feature in services.features:
            if feature.on_end:
                feature.on_end(conn, services, ended)
        if not services.db.shared:  # Among replicas, the sender must first claim the lane.
            outbox.hand_over(conn, record.conversation)

    state = State.HELD if kind is events.Ending.HELD else State.ENDED
    await turn.save([*writes, conclude], state=state, stopped=kind is events.Ending.STOPPED)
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
            posts = await answering.posts(turn, [shown, mishap, dry], draft)
            return text, [posts, *asking_again.in_a_dm(turn)]
        case ToolResult(text=text, outcome=outcome):
            explained = outcome in (Outcome.NOT_RUN, Outcome.UNKNOWN) and turn.checkpoint.notices
            told = turn.checkpoint.notices[-1] if explained else text  # The result is worded for a model.
            return told, [await answering.posts(turn, [] if explained else [tool_words.result(text)])]
        case Quiet():
            return "", []
        case OverBudget(budget=budget):
            _abandon(turn, "This request ended at a spending limit.")
            notice = voice.over_budget(
                spending.in_words(budget, services), ran, own=budget.payer == turn.record.payer
            )
            raises = {EVERYONE: "", turn.record.payer: str(turn.record.id)}.get(budget.payer)
            return notice, [await answering.posts(turn, []), asking_again.retry(turn, notice, raises)]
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
            return notice, [await answering.posts(turn, []), asking_again.retry(turn, notice)]
        case Over.COMPACTED:
            words = [voice.COMPACTED]
        case Over.NOTHING_TO_COMPACT:
            words = [voice.NOTHING_TO_COMPACT]
        case _:
            _abandon(turn, "This request was dropped. Do not go on with it unless asked.")
            words = []
    return "".join(words), [await answering.posts(turn, words)]


def _abandon(turn: LiveTurn, why: str) -> None:
    """Give every call its result, so that the log stands on its own."""
    settle_cut_off(turn)
    turn.skip_pending(why)
    if turn.record.purpose is not Purpose.COMPACT:
        turn.append(Note(why))
