"""All that a plugin imports. See docs/plugins.md."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Protocol, TypeVar, overload

from bot.domain.events import Ending, Event, ModelCalled, ToolCalled, TurnEnded, TurnStarted
from bot.domain.messages import Outcome
from bot.domain.people import Speaker, Tier
from bot.domain.tools import Effect, ToolFailed

__all__ = [
    "Context",
    "Ending",
    "Event",
    "ModelCalled",
    "Outcome",
    "Speaker",
    "Store",
    "Tier",
    "ToolCalled",
    "ToolFailed",
    "TurnEnded",
    "TurnStarted",
    "hook",
    "tool",
]

F = TypeVar("F", bound=Callable[..., Any])
EffectName = Literal["read", "local", "egress", "write", "destructive"]
MARK = "__threadhand__"


class Store(Protocol):
    """JSON values under text keys, for one plugin. A write is durable when it returns.

    It lasts as long as the call, and its methods are plain ones in async tools too.
    """

    def get(self, key: str, default: Any = None) -> Any: ...

    def set(self, key: str, value: Any) -> None: ...

    def add(self, key: str, value: Any) -> bool:
        """Set it only if the key is free, in one step, and say whether it was."""

    def delete(self, key: str) -> None: ...

    def items(self) -> list[tuple[str, Any]]:
        """Sorted by key."""


@dataclass(frozen=True, slots=True)
class Context:
    """Given to a tool's parameter of this type, which the model never sees."""

    speaker: Speaker
    place: str
    conversation: int
    workspace: Path
    idempotency_key: str
    """The same when a call whose outcome was unknown is tried again, and different otherwise."""
    store: Store
    """This conversation's."""
    place_store: Store
    """This channel's or DM's."""
    global_store: Store
    """One for all places, so the plugin answers for what crosses between them."""


@dataclass(frozen=True, slots=True)
class ToolMark:
    effect: Effect
    timeout: float


class HookMark:
    pass


@overload
def tool(function: F, /) -> F: ...
@overload
def tool(*, effect: EffectName = "write", timeout: float = 60) -> Callable[[F], F]: ...
def tool(function: Any = None, /, *, effect: EffectName = "write", timeout: float = 60) -> Any:
    """Offer a function to the model. It stays an ordinary function. `timeout` is in seconds."""
    if effect not in list(Effect):
        raise ValueError(f"effect must be one of {', '.join(Effect)}")
    if not timeout > 0:
        raise ValueError("timeout must be more than zero")
    if function is not None and not callable(function):
        raise TypeError('name the option, as in @tool(effect="read")')

    def mark(function: F) -> F:
        setattr(function, MARK, ToolMark(Effect(effect), timeout))
        return function

    return mark(function) if function else mark


def hook(function: F, /) -> F:
    """Call a function with each event of the type that its one parameter has."""
    setattr(function, MARK, HookMark())
    return function
