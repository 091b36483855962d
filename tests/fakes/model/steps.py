"""What the fake model can do with one request. `finish` is "complete", "cut" or "refused"."""

import asyncio
import json
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Answer:
    text: str = ""
    calls: tuple = ()
    finish: str = "complete"
    chunks: int = 3
    thought: str = ""

    def answer(self):
        return self


@dataclass
class Say:
    text: str
    chunks: int = 3
    finish: str = "complete"

    def answer(self):
        return Answer(self.text, finish=self.finish, chunks=self.chunks)


class Empty:
    def answer(self):
        return Answer()


@dataclass
class Refusal:
    text: str = ""

    def answer(self):
        return Answer(self.text, finish="refused")


@dataclass
class RawCall:
    """A call whose arguments are streamed as given, valid JSON or not. The id is fresh unless given."""

    name: str
    arguments: str
    id: str | None = None

    def answer(self):
        return Answer(calls=(self,))


class Call(RawCall):
    def __init__(self, name, /, **arguments):
        super().__init__(name, json.dumps(arguments))


class Calls:
    def __init__(self, *calls, text="", finish="complete"):
        self._answer = Answer(text, calls, finish)

    def answer(self):
        return self._answer


@dataclass
class Think:
    """Signed or encrypted reasoning, then the step."""

    step: object
    thought: str = "Let me think."

    def answer(self):
        return replace(self.step.answer(), thought=self.thought)


@dataclass
class Status:
    """An HTTP error, with the API's usual body for it unless `body` is given."""

    code: int
    retry_after: float | str | None = None
    body: object = None


@dataclass
class Cut:
    """The connection drops after that many events, and always before the last one.

    With `clean`, the HTTP response ends properly instead, as it does behind a proxy.
    """

    step: object
    after: int = 2
    clean: bool = False


@dataclass
class Stall:
    """Stream a little, then wait: until the event is set, or else until the client hangs up."""

    step: object
    until: asyncio.Event | None = None
    after: int = 2


@dataclass
class Paced:
    """Each chunk of answer text is a write of its own, `every` seconds after the one before.

    With `until`, the stream pauses after `after` such chunks until the event is set.
    """

    step: object
    every: float = 0
    until: asyncio.Event | None = None
    after: int = 1


@dataclass
class StreamError:
    """Part of the step, then the API's error event inside the 200 stream."""

    step: object = Answer("Half an answer")
    after: int = 3
    code: int = 500


class Raw:
    """A 200 stream of exactly these events (dicts) or bytes, for the quirks of other servers."""

    def __init__(self, *events):
        self.events = events
