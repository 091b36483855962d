"""How a capability plugs into the engine: its tools, chat commands, buttons and jobs."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, cast

from sqlalchemy import Connection

from bot.config.settings import Settings
from bot.domain.chat import Click
from bot.domain.checkup import Check
from bot.domain.events import TurnEnded
from bot.domain.people import Speaker, Thread
from bot.domain.tools import Effect, HeldCall
from bot.store.conversations import Conversation
from bot.store.inbox import Item, Kind
from bot.tools.tool import Listed, Source, Use

if TYPE_CHECKING:
    from bot.conversations.running.calls import Calls
    from bot.conversations.running.turn import LiveTurn
    from bot.conversations.services import Services

Act = Callable[[Connection], str | None]
"""A transaction that runs once for its command or click. It returns the answer, which must fit one post."""


@dataclass(frozen=True, slots=True)
class Invocation:
    conversation: Conversation
    speaker: Speaker
    item: Item
    services: "Services"
    now: float

    @property
    def text(self) -> str:
        """What follows the command's name."""
        return self.item.text.partition(" ")[2]


@dataclass(frozen=True, slots=True)
class Asker:
    speaker: Speaker
    thread: Thread
    conversation: Conversation | None
    """None for a slash command outside any."""
    text: str
    """What follows the command's name."""
    private: bool
    """Whether only they will see the answer. Otherwise it is posted in the thread."""


@dataclass(frozen=True, slots=True)
class Command:
    summary: str
    run: Callable[[Connection, Invocation], str | None] | None = None
    """Returns what to say."""
    looks_up: Callable[["Services", Asker], Awaitable[Act]] | None = None
    """In place of `run`, for an urgent one. It needs no conversation, and may ask the platform first."""
    private: bool = False
    """As a slash command, only its sender gets the answer."""
    urgent: bool = False
    """Bypasses the queue."""
    guarded: bool = False
    """In a shared thread, for its starter or an admin."""
    carries: Kind | None = None
    """The text after it is queued as this."""
    takes: str = ""
    """What may follow it, as `!help` shows that."""


@dataclass(frozen=True, slots=True)
class Pressed:
    """A button whose value is `verb:part:part`, or `form:` and that."""

    click: Click
    speaker: Speaker
    parts: Sequence[str]
    """From the client, so to be checked."""


@dataclass(frozen=True, slots=True)
class Feature:
    tools: Callable[[Settings], Sequence[Listed]] = lambda settings: ()
    """What it offers, without starting anything."""
    open: Callable[["Services"], AbstractAsyncContextManager[Source | None]] | None = None
    """Lasts as long as the engine, and may raise `SetupError`. A source that it gives replaces `tools`."""
    run: Callable[["Services"], Awaitable[None]] | None = None
    """A job that starts once the engine has recovered, and again if it raises."""
    commands: Mapping[str, Command] = field(default_factory=dict)
    buttons: Mapping[str, Callable[["Services", Pressed], Awaitable[Act]]] = field(default_factory=dict)
    """By verb. Only the person who pressed sees the answer."""
    before_turn: Callable[["LiveTurn"], Awaitable[None]] | None = None
    """Before a request's first model call, and again if a crash came before that call's end."""
    on_end: Callable[[Connection, "Services", TurnEnded], None] | None = None
    """In a turn's last commit, after its posts."""
    undelivered: Callable[[Connection, "Services", int, float], None] | None = None
    """In the commit that gives up on a post: its conversation, and when it was written."""
    granted: Callable[["Calls", HeldCall, Effect], Awaitable[str | None]] | None = None
    """Why a held call may run with no card, if it may."""
    checkup: Callable[[Settings, Mapping[str, str]], Check] | None = None
    """For `threadhand doctor`."""


def turn_of(use: Use) -> "LiveTurn":
    """For a feature's tool, which needs more of its turn than `Scope` shows."""
    return cast("LiveTurn", use.scope)
