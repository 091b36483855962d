"""The interface to a model API."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, Literal, Protocol

from bot.domain.messages import Message, Reply

Thinking = Literal["off", "low", "medium", "high"]
ThinkingChoice = Literal[Thinking, "auto"]


@dataclass(frozen=True, slots=True, eq=False)
class ToolSpec:
    """Made once and compared by identity, so that providers can keep what they make of it."""

    name: str
    """Fits every provider's rules."""
    description: str
    schema: dict[str, Any]


@dataclass(frozen=True, slots=True)
class ModelRequest:
    system: str
    messages: Sequence[Message]
    """Starts with a `UserText` and never ends with a `Reply`. Each call's result follows its reply
    directly, in order, and ids are unique. `UserText`s may follow one another, or a result."""
    tools: Sequence[ToolSpec] = ()
    on_text: Callable[[Sequence[str]], None] | None = None
    """Called as the answer grows, with all its pieces so far. A retry starts them over."""
    thinking: Thinking | None = None
    """None leaves it to the provider. It may differ from that of the replies in `messages`."""


class Fault(Enum):
    BUSY = auto()
    """Rate limited or overloaded."""
    UNAVAILABLE = auto()
    """No connection, a server error, or a stream that stalled or was cut."""
    EMPTY = auto()
    TOO_LONG = auto()
    """The request does not fit the context window."""
    DENIED = auto()
    """A bad key, no access to the model, or no credit."""
    REJECTED = auto()
    """Any other request that the API will not take."""


class ModelError(Exception):
    """The message is for the log. People are told only the `fault`."""

    def __init__(self, fault: Fault, detail: str = "", retry_after: float | None = None) -> None:
        super().__init__(f"{fault.name}: {detail}")
        self.fault = fault
        self.retry_after = retry_after


class Model(Protocol):
    async def complete(self, request: ModelRequest) -> Reply:
        """Stream one whole reply, or raise `ModelError`. Cancelling closes the stream at once."""

    async def check(self) -> None:
        """Raise `SetupError` unless the model can be used."""

    async def close(self) -> None: ...
