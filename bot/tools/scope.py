"""The turn that a call belongs to, as the executor and the built-in tools see it."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Any, Protocol

from bot.domain.chat import File
from bot.domain.events import TurnInfo
from bot.domain.messages import ToolCall, ToolResult
from bot.domain.people import Speaker, Tier, Trust
from bot.domain.tools import Artifact, Effect, HeldCall
from bot.policy import Policy, Refuse
from bot.tools.skills import Skills
from bot.tools.workspace import Workspace


@dataclass(frozen=True, slots=True)
class Settled:
    result: ToolResult
    ran: str | None = None
    """The tool, if it ran to its end."""
    notice: str | None = None
    """What the people in the thread should know."""
    whole: str | None = None
    """The output, if `result` holds only its start."""
    about: Mapping[str, Any] | None = None
    """For the audit trail: the arguments, and the reason for what was decided."""
    refusal: Refuse | None = None
    artifacts: Sequence[Artifact] = ()


class Scope(Protocol):
    @property
    def speaker(self) -> Speaker: ...

    @property
    def place(self) -> str: ...

    @property
    def info(self) -> TurnInfo: ...

    @property
    def audience(self) -> Tier:
        """The lowest tier that may see all that is in the context."""

    @property
    def dry_run(self) -> bool: ...

    @property
    def skills(self) -> Skills: ...

    def has_link(self, url: str) -> bool:
        """Whether it stood, just so, in a person's own words or a fetched page of the live context."""

    async def elicit(self, source: str, question: str, choices: Sequence[str] = ()) -> str | None:
        """Ask the speaker on a card, from inside a call. None if they decline, are away or take too long.

        `source` says who is asking. At most eight choices; with none, they type. It survives no restart.
        """

    def show_progress(self, text: str) -> None:
        """How far the running call has come, as plain text. It may be dropped."""

    @property
    def policy(self) -> Policy: ...

    @property
    def floor(self) -> Trust:
        """The lowest trust of any text in the context."""

    async def granted(self, call: HeldCall, effect: Effect) -> str | None:
        """If a grant covers it, the reason for the audit trail."""

    async def is_waiting(self, call: HeldCall) -> bool:
        """Whether the same call is on a card of this conversation already."""

    @property
    def attended(self) -> bool:
        """Whether the speaker is there to be asked. In a scheduled run nobody is."""

    @property
    def answer(self) -> str:
        """What the speaker chose or typed on the question card that this turn follows up."""

    @property
    def workspace(self) -> Workspace: ...

    @property
    def upload_limit(self) -> int: ...

    def post(self, file: File) -> None:
        """In the same commit as the call's result."""

    async def clearance(self) -> Tier: ...

    def unknown_as(self, fingerprint: str) -> str | None:
        """The id under which the same call was once cut off in this conversation."""

    async def begin(self, call: ToolCall, fingerprint: str, about: Mapping[str, Any] | None) -> None:
        """Commit that the first pending call is starting, so that no crash can run it again."""

    def interruptible(self, *, write: bool = False) -> AbstractAsyncContextManager[None]:
        """A stop or the time limit cancels what is inside. A write is given a moment to finish."""

    def settle(self, settled: Settled) -> None: ...

    async def read_result(self, call_id: str, offset: int, length: int) -> tuple[str, int] | None:
        """A part of a long result, and its whole length."""

    def request_compaction(self) -> bool:
        """False if it would gain too little."""
