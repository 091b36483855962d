"""The turn that a call belongs to, as the executor and the built-in tools see it."""

from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Any, Protocol

from bot.domain.chat import File
from bot.domain.messages import ToolResult
from bot.domain.people import Speaker, Tier, Trust
from bot.domain.tools import HeldCall
from bot.policy import Policy, Refuse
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


class Scope(Protocol):
    @property
    def speaker(self) -> Speaker: ...

    @property
    def place(self) -> str: ...

    @property
    def policy(self) -> Policy: ...

    @property
    def floor(self) -> Trust:
        """The lowest trust of any text in the context."""

    async def granted_by(self, call: HeldCall) -> str | None:
        """The person whose grant covers it."""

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

    def is_unknown(self, fingerprint: str) -> bool:
        """Whether the same call was once cut off in this conversation."""

    async def begin(self, fingerprint: str, about: Mapping[str, Any] | None) -> None:
        """Commit that the first pending call is starting, so that no crash can run it again."""

    def interruptible(self, *, write: bool = False) -> AbstractAsyncContextManager[None]:
        """A stop or the time limit cancels what is inside. A write is given a moment to finish."""

    def settle(self, settled: Settled) -> None: ...

    async def read_result(self, call_id: str, offset: int, length: int) -> tuple[str, int] | None:
        """A part of a long result, and its whole length."""

    def request_compaction(self) -> bool:
        """False if it would gain too little."""
