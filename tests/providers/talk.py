import pytest

from bot.domain.messages import Outcome, ToolResult, UserText
from bot.domain.model import ModelError, ModelRequest, ToolSpec

SEARCH = ToolSpec("search", "Search tickets.", {"type": "object", "properties": {"q": {"type": "string"}}})
ASK = UserText("What is open?")


def request(*messages):
    return ModelRequest("You help a team.", messages or [ASK], [SEARCH])


def answered(reply):
    """The reply, followed by a result for each of its calls."""
    return [reply, *(ToolResult(call.id, call.name, "3 tickets", Outcome.DONE) for call in reply.calls)]


async def failure(model, *messages):
    with pytest.raises(ModelError) as caught:
        await model.complete(request(*messages))
    return caught.value


def only(*apis):
    return pytest.mark.parametrize("api", apis)
