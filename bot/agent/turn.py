"""A turn, as the loop sees it. What is added to it is durable after the next `commit`."""

from collections.abc import Callable, Sequence
from typing import Protocol

from bot.domain.messages import Entry, Reply, Said, Summary, ToolCall
from bot.domain.model import ModelRequest, Thinking
from bot.providers.models import PricedModel
from bot.tools.scope import Scope


class Turn(Scope, Protocol):
    compaction_wanted: bool
    thinking: Thinking | None

    @property
    def quiet(self) -> bool:
        """Whether a tool has ended the request."""

    @property
    def entries(self) -> Sequence[Entry]:
        """The live context."""

    @property
    def pending(self) -> Sequence[ToolCall]:
        """This request's calls that have no result yet."""

    @property
    def steps(self) -> int: ...

    @property
    def asked(self) -> Sequence[Said]:
        """What this request's speaker has said in it, as far as the live context shows."""

    def on_text(self, pieces: Sequence[str]) -> None:
        """The reply so far, for show."""

    async def ask(self, model: PricedModel, request: ModelRequest, tokens: Callable[[], int]) -> Reply:
        """The one way to call a model: checked against the budgets first, interruptible, and counted.

        `tokens` estimates the request, for a call that reports no usage.
        """

    def add_reply(self, reply: Reply) -> None: ...

    def add_summary(self, summary: Summary, replaces: int) -> None:
        """It takes the place of that many entries, from the start of the live context."""

    async def steer(self) -> None:
        """If the speaker has said more, add that, and skip the pending calls."""

    async def commit(self) -> None: ...
