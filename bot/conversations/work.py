"""One turn from its checkpoint, whether it is new, follows a card, or was cut off by a crash."""

import logging
from dataclasses import dataclass
from enum import Enum, auto
from secrets import token_hex

from bot.agent.loop import OutOfSteps
from bot.conversations.interruption import Interrupted
from bot.conversations.services import Services
from bot.conversations.turn import LiveTurn
from bot.domain import voice
from bot.domain.messages import Reply
from bot.domain.model import ModelError
from bot.domain.people import Tier
from bot.domain.tools import HeldCall
from bot.policy.decide import may_decide
from bot.store.actions import Action, State
from bot.store.turns import Purpose
from bot.tools.executor import not_run

log = logging.getLogger(__name__)

TRIES = 3


@dataclass(frozen=True, slots=True)
class Failed:
    notice: str


class Over(Enum):
    INTERRUPTED = auto()
    QUIET = auto()
    COMPACTED = auto()
    NOTHING_TO_COMPACT = auto()


Ending = Reply | HeldCall | OutOfSteps | Failed | Over


async def work(turn: LiveTurn, services: Services) -> Ending:
    try:
        return await _work(turn, services)
    except Interrupted:
        return Over.INTERRUPTED
    except Exception as error:  # noqa: BLE001 - chat gets a reference, and the log gets the cause
        return _failure(error)


def _failure(error: Exception) -> Failed:
    reference, fault = token_hex(4), error.fault if isinstance(error, ModelError) else None
    log.error("A turn failed (reference %s): %s", reference, error, exc_info=None if fault else error)
    return Failed(voice.failed(fault, reference))


async def _work(turn: LiveTurn, services: Services) -> Ending:
    if turn.checkpoint.started:
        turn.settle(services.agent.executor.cut_off(turn.pending[0]))
    if turn.interruption.stopped_by is not None:
        return Over.INTERRUPTED
    if turn.speaker.tier is Tier.BLOCKED:
        return Over.QUIET
    if turn.record.tries > TRIES:
        return Failed(voice.SET_ASIDE)
    if turn.record.purpose is Purpose.COMPACT:
        if not turn.entries:
            return Over.NOTHING_TO_COMPACT
        await services.agent.compactor.compact(turn, keep_tail=False)
        return Over.COMPACTED
    if (action := turn.action) and turn.pending and turn.pending[0].id == action.call.call_id:
        if not action.decision:
            turn.skip_pending(f"The card was {action.state}.")
            return Over.QUIET
        await _follow_decision(turn, action, services)
    return await services.agent.run(turn)


async def _follow_decision(turn: LiveTurn, action: Action, services: Services) -> None:
    assert action.decision
    call, held, by = turn.pending[0], action.call, action.decision.by
    if action.state is State.DENIED:
        turn.settle(not_run(call, f"{'Skipped' if held.is_question else 'Denied'} by {by.name}."))
    else:
        async with turn.interruptible():
            approver = await services.people.speaker(by.person, action.decision.place)
        refusal: str | None = voice.APPROVER_DEMOTED
        if may_decide(held.approver, approver, turn.speaker.person):
            refusal = await services.agent.executor.run_approved(call, held, turn)
        if not refusal:
            return
        turn.settle(not_run(call, f"The speaker is told: {refusal}", voice.not_run(held.tool, refusal)))
    turn.skip_pending("Skipped, because the call before it did not run.")
