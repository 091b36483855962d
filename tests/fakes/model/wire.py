"""What the three APIs share: a neutral view of a request, and the rules that all of them enforce."""

import base64
import hashlib
import json
import re
from dataclasses import dataclass, field
from itertools import pairwise

from pydantic_core import to_json

NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")
DATA_URL = re.compile(r"data:([^;]+);base64,(.+)")
MAGIC = {"image/png": b"\x89PNG", "image/jpeg": b"\xff\xd8\xff", "image/gif": b"GIF8", "image/webp": b"RIFF"}


class Invalid(Exception):
    """The real API would answer 400."""


def require(condition, rule):
    if not condition:
        raise Invalid(rule)


@dataclass
class SeenCall:
    id: str
    name: str
    arguments: dict


@dataclass
class SeenImage:
    media_type: str
    data: bytes = field(repr=False)


@dataclass
class Item:
    role: str
    """user, assistant or tool."""
    text: str = ""
    calls: list = field(default_factory=list)
    call_id: str = ""
    thoughts: list = field(default_factory=list)
    images: list = field(default_factory=list)


@dataclass(eq=False)
class Seen:
    """One request. On every API, user texts in a row are one message."""

    model: str
    system: str
    tools: list
    messages: list
    body: dict = field(repr=False)
    at: float
    thinking: str | None = None
    """The level asked for: off, minimal, low, medium or high."""
    headers: dict = field(default_factory=dict, repr=False)
    closed: bool = False
    """The client hung up before the end of the answer."""
    sent: int = 0
    """How many chunks of answer text have left."""
    first_token_at: float | None = None
    last_token_at: float | None = None
    """By `time.monotonic`, just before the first and the latest such chunk left."""

    @property
    def images(self):
        return [image for message in self.messages for image in message.images]

    @property
    def last(self):
        return self.messages[-1].text

    @property
    def text(self):
        return "\n".join([self.system, *(message.text for message in self.messages)])

    @property
    def tokens(self):
        """Four characters make a token."""
        calls = [call.arguments for message in self.messages for call in message.calls]
        return (len(self.text) + len(to_json([calls, self.body.get("tools")]))) // 4


@dataclass
class Turn:
    """An answer with everything that the server adds to it."""

    id: str
    model: str
    answer: object
    call_ids: list
    signature: str
    input: int
    cached: int
    """The part of `input` that was read from the cache."""

    @property
    def output(self):
        return 1 + (len(self.answer.text) + sum(len(call.arguments) for call in self.answer.calls)) // 4


def sign(secret, thought):
    return hashlib.sha256(f"{secret}:{thought}".encode()).hexdigest()


def pieces(text, count):
    count = min(count, len(text))
    cuts = [len(text) * n // count for n in range(count + 1)] if text else []
    return [text[start:end] for start, end in pairwise(cuts)]


def data(event):
    return b"data: %b\n\n" % to_json(event)


def named(event):
    return b"event: %b\n%b" % (event["type"].encode(), data(event))


def text_of(content):
    return content if isinstance(content, str) else "".join(part["text"] for part in content or ())


def add_user(items, text):
    if items and items[-1].role == "user":
        items[-1].text += f"\n\n{text}"
    else:
        items.append(Item("user", text))


def add_content(items, content, text_type, image_of):
    """Add a user's string or parts. `image_of` reads a part that is not text."""
    parts = [{"type": text_type, "text": content}] if isinstance(content, str) else content
    texts = [part["text"] for part in parts if part["type"] == text_type]
    require(parts and all(texts), "a user message is empty")
    add_user(items, "\n\n".join(texts))
    items[-1].images += [image_of(part) for part in parts if part["type"] != text_type]


def image(media_type, encoded):
    require(len(encoded) <= 5 << 20, "an image exceeds 5 MB")
    content = base64.b64decode(encoded, validate=True)
    require(content.startswith(MAGIC[media_type]), f"the image is not of type {media_type}")
    return SeenImage(media_type, content)


def image_at(url):
    require(match := DATA_URL.fullmatch(url), "an image is not a base64 data URL")
    return image(*match.groups())


def parsed(arguments):
    """OpenAI takes any string here, but llama.cpp, Ollama and vLLM parse it."""
    try:
        return json.loads(arguments)
    except ValueError:
        raise Invalid(f"call arguments are not JSON: {arguments!r}") from None


def tool_names(tools):
    """Check (name, schema) pairs."""
    for name, schema in tools:
        require(NAME.fullmatch(name), f"bad tool name {name!r}")
        require(schema.get("type") == "object", f"the schema of {name} is not of type object")
        require(not schema.keys() & {"oneOf", "anyOf", "allOf"}, f"{name} has a top-level combinator")
    names = [name for name, _ in tools]
    require(len(set(names)) == len(names), "tool names must be unique")
    return names


def check_history(items):
    require(items and items[0].role == "user", "the first message must be the user's")
    require(items[-1].role != "assistant", "the last message must not be the assistant's")
    used, waiting = set(), set()
    for item in items:
        if item.role == "tool":
            require(item.call_id in waiting, f"result {item.call_id!r} does not follow its call")
            waiting.remove(item.call_id)
            continue
        require(not waiting, f"calls without results: {waiting}")
        for call in item.calls:
            require(call.id and call.id not in used, f"call id {call.id!r} is not unique")
            require(NAME.fullmatch(call.name), f"bad call name {call.name!r}")
            require(isinstance(call.arguments, dict), f"the arguments of {call.id} are not an object")
            used.add(call.id)
            waiting.add(call.id)
    require(not waiting, f"calls without results: {waiting}")
