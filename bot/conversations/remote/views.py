"""What callers are shown. These are the API's documents, so a change here is a change to the API."""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from bot.domain.events import Ending
from bot.domain.messages import Outcome
from bot.domain.people import Speaker
from bot.domain.tools import Effect, Holding
from bot.store import actions


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


class View(BaseModel):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True, defer_build=True)


class Person(View):
    id: str
    name: str
    """For display only."""
    tier: str

    @staticmethod
    def of(speaker: Speaker) -> "Person":
        return Person(id=speaker.person, name=speaker.name, tier=str(speaker.tier))


class Conversation(View):
    id: int
    key: str | None
    """The caller's own name for it, if it began through the API."""
    place: str
    thread: str | None
    title: str
    starter: str
    state: Literal["running", "queued", "held", "idle"]
    started_at: datetime
    active_at: datetime
    turns: int
    dollars: float
    tokens: int


class Page(View):
    conversations: list[Conversation]
    next: str | None
    """Pass it as `before` for the next page."""


class Call(View):
    id: str
    tool: str
    arguments: Any
    """Text, if the model wrote something other than JSON."""


class Approval(View):
    id: str
    conversation: int
    kind: Literal["approval", "question", "sign_in"]
    state: actions.State
    requester: Person
    calls: list[Call]
    """Exactly what runs if it is approved."""
    reason: str
    details: list[str]
    """Markdown from the tool, which says what the arguments mean."""
    expires_at: datetime
    votes: list[Person]
    decided_by: Person | None
    answer: str
    """The reason for a denial, or the answer to a question."""

    @staticmethod
    def of(action: actions.Action) -> "Approval":
        call, decision = action.call, action.decision
        return Approval(
            id=action.id,
            conversation=action.conversation,
            kind="approval" if call.is_approval else "question" if call.is_question else "sign_in",
            state=action.state,
            requester=Person.of(action.requester),
            calls=[Call(id=held.call_id, tool=held.tool, arguments=held.arguments) for held in action.calls],
            reason=" ".join(dict.fromkeys(held.reason for held in action.calls)),
            details=list(call.details),
            expires_at=moment(action.expires_at),
            votes=[Person.of(vote.by) for vote in action.votes],
            decided_by=Person.of(decision.by) if decision else None,
            answer=decision.answer if decision else "",
        )


class _Event(View):
    index: str = ""
    """Pass it as `after` to go on from here."""
    turn: int


class TurnStarted(_Event):
    type: Literal["turn_started"] = "turn_started"
    at: datetime
    speaker: Person
    persona: str
    decided: Approval | None
    """The card whose decision this turn follows up."""


class Message(_Event):
    type: Literal["message"] = "message"
    at: datetime
    message: int
    speaker: Person
    text: str
    overheard: bool
    trust: str


class Reply(_Event):
    type: Literal["reply"] = "reply"
    text: str
    calls: list[Call]
    tokens: int


class Result(_Event):
    type: Literal["result"] = "result"
    call: str
    tool: str
    outcome: Outcome
    text: str
    seconds: float


class Note(_Event):
    """What the engine told the model."""

    type: Literal["note", "summary"]
    text: str


class TurnEnded(_Event):
    type: Literal["turn_ended"] = "turn_ended"
    at: datetime
    ending: Ending
    held: Approval | None
    model: str
    seconds: float
    dollars: float
    tokens: int


class Button(View):
    label: str
    value: str
    takes_text: bool


class Post(_Event):
    """What a chat would show. Only conversations of the API have these."""

    type: Literal["post"] = "post"
    at: datetime
    id: str
    """A later post with the same id replaces this one."""
    deleted: bool
    text: str
    """Markdown."""
    verbatim: str
    buttons: list[Button]
    file: str | None
    """Its name."""


Event = Annotated[
    TurnStarted | Message | Reply | Result | Note | TurnEnded | Post, Field(discriminator="type")
]


class Events(View):
    events: list[Event]
    index: str
    """Pass it as `after` for what comes next."""
    more: bool


class Progress(View):
    """What has become of a message or a tool call."""

    conversation: int
    message: int
    state: Literal["queued", "running", "held", "parked", "ended"]
    """A parked message waits for a press on the button of the latest post."""
    ending: Ending | None = None
    """Null for a command, and for a message that was withdrawn before its turn."""
    text: str = ""
    """The answer, the tool's result, or the notice that stands for them."""
    outcome: Outcome | None = None
    """Of a tool call."""
    approval: Approval | None = None
    """The card that it is held on."""
    dollars: float = 0


class Artifact(View):
    id: int
    conversation: int
    turn: int
    name: str
    at: datetime
    url: str | None
    """For a link."""
    downloadable: bool


class Tool(View):
    name: str
    description: str
    effect: Effect
    tier: str
    hold: Holding
    input_schema: dict[str, Any]


class Told(View):
    text: str
    """Markdown, for the caller alone."""
