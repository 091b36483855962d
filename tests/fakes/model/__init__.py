"""A loopback model server that speaks OpenAI Chat Completions, OpenAI Responses and Anthropic Messages."""

from tests.fakes.model.server import APIS, FakeModel
from tests.fakes.model.steps import (
    Call,
    Calls,
    Cut,
    Empty,
    Paced,
    Raw,
    RawCall,
    Refusal,
    Say,
    Stall,
    Status,
    StreamError,
    Think,
)
from tests.fakes.model.wire import Seen

__all__ = [
    "APIS",
    "Call",
    "Calls",
    "Cut",
    "Empty",
    "FakeModel",
    "Paced",
    "Raw",
    "RawCall",
    "Refusal",
    "Say",
    "Seen",
    "Stall",
    "Status",
    "StreamError",
    "Think",
]
