"""One log record for each turn."""

import logging
from contextvars import ContextVar
from dataclasses import dataclass

from bot.domain.events import Event, ModelCalled, ToolCalled, TurnEnded, TurnStarted

log = logging.getLogger("bot.turns")


@dataclass(slots=True)
class _Tally:
    asked: str
    model_calls: int = 0
    tool_calls: int = 0


_TALLY: ContextVar[_Tally] = ContextVar("tally")
"""It goes with the turn's task, so a turn that is put back leaves nothing behind."""


def is_wanted() -> bool:
    return log.isEnabledFor(logging.INFO)


@dataclass(frozen=True, slots=True)
class TurnLog:
    with_messages: bool

    def __call__(self, event: Event) -> None:
        match event:
            case TurnStarted():
                _TALLY.set(_Tally(event.text))
            case ModelCalled():
                _TALLY.get().model_calls += 1
            case ToolCalled():
                _TALLY.get().tool_calls += 1
            case TurnEnded():
                log.info("A turn ended.", extra={"fields": self._fields(event, _TALLY.get())})

    def _fields(self, ended: TurnEnded, tally: _Tally) -> dict[str, object]:
        turn, usage = ended.turn, ended.usage
        fields: dict[str, object] = {
            "ending": ended.ending,
            "conversation": turn.conversation,
            "turn": turn.id,
            "request": turn.request,
            "place": turn.place,
            "person": turn.speaker.person,
            "tier": str(turn.speaker.tier),
            "persona": turn.persona,
            "model": turn.model,
            "seconds": round(ended.seconds, 3),
            "model_calls": tally.model_calls,
            "tool_calls": tally.tool_calls,
            "input_tokens": usage.input,
            "output_tokens": usage.output,
            "cache_read_tokens": usage.cache_read,
            "cache_write_tokens": usage.cache_write,
            "dollars": round(ended.dollars, 6),
        }
        return {**fields, "asked": tally.asked, "answer": ended.text} if self.with_messages else fields
