"""A model that says what it is told to."""

import json
from collections import deque
from collections.abc import Callable
from typing import Any
from uuid import uuid4

from bot.domain.messages import Reply, ToolCall
from bot.domain.model import Fault, ModelError, ModelRequest

Step = str | Reply | Callable[[ModelRequest], str | Reply]


def call(tool: str, /, **arguments: Any) -> Reply:
    """The step in which the model calls a tool, named as in the config: `notes.add`."""
    return Reply("", (ToolCall(uuid4().hex, tool, json.dumps(arguments)),))


class Script:
    def __init__(self) -> None:
        self.steps: deque[Step] = deque()
        self.requests: list[ModelRequest] = []
        self.failure: Exception | None = None
        """Kept for the test, since the engine survives a model's errors."""

    async def complete(self, request: ModelRequest) -> Reply:
        self.requests.append(request)
        try:
            if not self.steps:
                raise AssertionError(f"The script has no step left to answer {request.messages[-1]}")
            step = self.steps.popleft()
            step = step(request) if callable(step) else step
        except Exception as error:
            self.failure = error
            raise ModelError(Fault.REJECTED, "the script failed") from error
        return Reply(step) if isinstance(step, str) else step

    async def check(self) -> None:
        pass

    async def close(self) -> None:
        pass
