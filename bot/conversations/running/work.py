"""One turn from its checkpoint, whether it is new, follows a card, or was cut off by a crash."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from secrets import token_hex

from bot.agent import thinking
from bot.agent.loop import OutOfSteps, Quiet
from bot.conversations import personas
from bot.conversations.budgets import OverBudget, Paused
from bot.conversations.commanding.afresh import Exposed
from bot.conversations.holding import deciding
from bot.conversations.running import workers
from bot.conversations.running.interruption import Interrupted
from bot.conversations.running.turn import LiveTurn
from bot.conversations.services import Services
from bot.domain import voice
from bot.domain.events import TurnStarted
from bot.domain.messages import Note, Reply, ToolResult
from bot.domain.model import ModelError
from bot.domain.people import Tier, Trust
from bot.domain.tools import HeldCall, Need
from bot.store import conversations
from bot.store.actions import Action, Decision, State
from bot.store.session import LeaseLost
from bot.store.turns import Purpose
from bot.tools.executor import Held
from bot.tools.judging import not_run

log = logging.getLogger(__name__)

TRIES = 3
_SKIPPED = "Skipped, because the call before it did not run."


@dataclass(frozen=True, slots=True)
class Failed:
    notice: str


class Over(Enum):
    INTERRUPTED = auto()
    DROPPED = auto()
    COMPACTED = auto()
    NOTHING_TO_COMPACT = auto()
    EXPOSED = auto()
    PAUSED = auto()


Ending = Reply | ToolResult | Held | Quiet | OutOfSteps | OverBudget | Failed | Over


async def work(turn: LiveTurn, services: Services) -> Ending:
    services.observe(lambda: TurnStarted(turn.info, "\n".join(said.text for said in turn.asked)))
    return await _attempt(turn, services)


async def _attempt(turn: LiveTurn, services: Services) -> Ending:
    try:
        return await _work(turn, services)
    except Exposed:
        if turn.steps or turn.record.purpose is not Purpose.ANSWER:
            return Over.EXPOSED
        turn.start_afresh(voice.EXPOSED, keep=turn.asked)  # Nothing has run, so nothing could be repeated.
        return await _attempt(turn, services)
    except OverBudget as over:
        return over
    except Paused:
        return Over.PAUSED
    except Interrupted:
        return Over.INTERRUPTED
    except LeaseLost:
        raise
    except Exception as error:  # noqa: BLE001 - chat gets a reference, and the log gets the cause
        return _failure(error)


def _failure(error: Exception) -> Failed:
    reference, fault = token_hex(4), error.fault if isinstance(error, ModelError) else None
    log.error("A turn failed (reference %s): %s", reference, error, exc_info=None if fault else error)
    return Failed(voice.failed(fault, reference))


def settle_cut_off(turn: LiveTurn) -> None:
    """What has started and has no result is never run again."""
    if turn.checkpoint.started:
        turn.settle(turn.agent.executor.cut_off(turn.pending[0]))
    workers.settle_cut_off(turn)


async def _work(turn: LiveTurn, services: Services) -> Ending:
    settle_cut_off(turn)
    if turn.interruption.stopped_by is not None:
        return Over.INTERRUPTED
    if turn.speaker.tier is Tier.BLOCKED:
        return Over.DROPPED
    if turn.record.tries > TRIES:
        return Failed(voice.SET_ASIDE)
    if turn.record.purpose is Purpose.COMPACT:
        if not turn.entries:
            return Over.NOTHING_TO_COMPACT
        await turn.agent.compactor.compact(turn, keep_tail=False)
        return Over.COMPACTED
    if (action := turn.action) and _next_on_card(turn, action):
        if action.state is State.APPROVED:
            if not action.call.sign_in:
                await _follow_approval(turn, action, services)
        elif action.state is State.DENIED and action.decision:
            _follow_denial(turn, action, action.decision)
        else:
            turn.skip_pending(f"The card was {action.state}.")
            return Over.DROPPED
    if turn.bounds.call:
        return await _call(turn)
    for feature in () if turn.steps else services.features:
        if feature.before_turn:
            await feature.before_turn(turn)
    await _choose_thinking(turn, services)
    return await turn.agent.run(turn)


async def _call(turn: LiveTurn) -> ToolResult | Held:
    """The whole of a request that needs no model."""
    if turn.bounds.call and not turn.steps:
        turn.add_reply(Reply("", (turn.bounds.call,)))
        turn.checkpoint = replace(turn.checkpoint, steps=1)
    held = await turn.agent.settle(turn)
    return held or next(entry for entry in reversed(turn.entries) if isinstance(entry, ToolResult))


async def _choose_thinking(turn: LiveTurn, services: Services) -> None:
    settings, choices = services.settings, turn.conversation.choices
    level = personas.thinking(settings, turn.conversation, turn.persona)
    if level != "auto":
        turn.thinking = level
        return
    judge = services.models[settings.thinking.judge] if settings.thinking.judge else turn.agent.model
    judged = None if turn.steps else await thinking.judge(turn, judge)
    turn.thinking = judged or choices.judged
    if turn.thinking != choices.judged:
        turn.write(lambda conn: conversations.choose(conn, turn.conversation.id, judged=judged))


def _next_on_card(turn: LiveTurn, action: Action) -> HeldCall | None:
    return next((held for held in action.calls if turn.pending and turn.pending[0].id == held.call_id), None)


def _follow_denial(turn: LiveTurn, action: Action, decision: Decision) -> None:
    why = f"{'Denied' if action.call.is_approval else 'Skipped'} by {decision.by.name}."
    while _next_on_card(turn, action):
        turn.settle(not_run(turn.pending[0], why))
    turn.skip_pending(_SKIPPED)
    if decision.answer:
        turn.append(
            Note(f"The reason that {decision.by.name} gave: {decision.answer}", Trust(decision.by.tier))
        )


async def _follow_approval(turn: LiveTurn, action: Action, services: Services) -> None:
    while held := _next_on_card(turn, action):
        call = turn.pending[0]
        if refusal := await _run_approved(turn, action, held, services):
            turn.settle(not_run(call, f"The speaker is told: {refusal}", voice.not_run(held.tool, refusal)))
            turn.skip_pending(_SKIPPED)


async def _run_approved(turn: LiveTurn, action: Action, held: HeldCall, services: Services) -> str | None:
    async with turn.interruptible():
        voters = [await services.people.speaker(vote.by.person, vote.place) for vote in action.votes]

    def met(needs: Sequence[Need]) -> bool:
        return not deciding.lacking(services.policy, action, needs, voters)

    if not (held.is_question or met(held.needs)):
        return voice.APPROVER_DEMOTED
    return await turn.agent.executor.run_approved(turn.pending[0], held, action.floor, met, turn)
