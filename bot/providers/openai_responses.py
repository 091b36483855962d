"""OpenAI Responses, stateless: nothing is stored there, and reasoning travels back encrypted."""

from collections.abc import Iterable
from functools import lru_cache

from bot.config.settings import Endpoint
from bot.domain.messages import Finish, Reply, UserText
from bot.domain.model import ModelRequest, Thinking, ToolSpec
from bot.providers import faults, openai_sdk, pictures, portable
from bot.providers.api import Api, Json


def _body(endpoint: Endpoint, request: ModelRequest) -> Json:
    body: Json = {
        "model": endpoint.name,
        "stream": True,
        "store": False,
        "include": ["reasoning.encrypted_content"],
    }
    if endpoint.max_output_tokens:
        body["max_output_tokens"] = endpoint.max_output_tokens
    if request.tools:
        body["tools"] = list(map(_tool, request.tools))
    if request.system:
        body["instructions"] = request.system
    body["input"] = _input(endpoint, request)
    return body


def _thinking(endpoint: Endpoint, level: Thinking) -> list[Json]:
    return [{"reasoning": {"effort": effort}} for effort in openai_sdk.efforts(level)]


@lru_cache(maxsize=2048)
def _tool(tool: ToolSpec) -> Json:
    return {
        "type": "function",
        "name": tool.name,
        "description": tool.description,
        "parameters": portable.schema(tool),
        "strict": False,  # Strict mode would make every optional argument required.
    }


def _input(endpoint: Endpoint, request: ModelRequest) -> list[Json]:
    items: list[Json] = []
    for message in request.messages:
        if isinstance(message, Reply):
            items += _assistant(endpoint, message)
        elif isinstance(message, UserText):
            items.append({"role": "user", "content": _user(message)})
        else:
            id, output = portable.call_id(message.call_id), portable.text(message.text)
            items.append({"type": "function_call_output", "call_id": id, "output": output})
    return items


def _user(message: UserText) -> str | list[Json]:
    text = portable.text(message.text)
    images = [
        {"type": "input_image", "image_url": pictures.data_url(image), "detail": "auto"}
        for image in message.images
    ]
    return [{"type": "input_text", "text": text}, *images] if images else text


def _assistant(endpoint: Endpoint, reply: Reply) -> list[Json]:
    calls: list[Json] = [
        {
            "type": "function_call",
            "call_id": portable.call_id(call.id),
            "name": portable.name(call.name),
            "arguments": portable.arguments_json(call.arguments),
        }
        for call in reply.calls
    ]
    own = portable.own_blocks(endpoint, reply)
    if own and _text(own) == reply.text and sum(map(_is_call, own)) == len(calls):
        return [item | calls.pop(0) if _is_call(item) else item for item in own]
    if calls and not reply.text.strip():
        return calls
    return [{"type": "message", "role": "assistant", "content": portable.text(reply.text)}, *calls]


def _is_call(item: Json) -> bool:
    return bool(item["type"] == "function_call")


def _parts(items: Iterable[Json]) -> list[Json]:
    return [part for item in items if item["type"] == "message" for part in item["content"]]


def _text(items: Iterable[Json]) -> str:
    return "\n\n".join(text for part in _parts(items) if (text := part.get("text") or part.get("refusal")))


class _Reader:
    """Deltas are only for show: each item comes again whole when it is done."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.pieces: list[str] = []
        self._endpoint = endpoint
        self._items: list[Json] = []
        self._response: Json | None = None

    def feed(self, event: Json) -> bool:
        match event.get("type", "error"):
            case "response.output_text.delta":
                if delta := event.get("delta"):
                    self.pieces.append(delta)
            case "response.content_part.added" if self.pieces and event["part"]["type"] == "output_text":
                self.pieces.append("\n\n")
            case "response.output_item.done":
                self._items.append(event["item"])
            case "response.completed" | "response.incomplete":
                self._response = event["response"]
                return True
            case "response.failed":
                raise faults.from_event(event["response"]["error"])
            case "error":
                raise faults.from_event(event)
        return False

    def reply(self) -> Reply | None:
        if self._response is None:
            return None
        items = self._items or self._response.get("output") or []
        calls = tuple(
            portable.call(i.get("call_id"), i["name"], i["arguments"]) for i in items if _is_call(i)
        )
        counts = self._response.get("usage") or {}
        usage = openai_sdk.usage(
            counts.get("input_tokens"), counts.get("output_tokens"), counts.get("input_tokens_details")
        )
        native = portable.native(self._endpoint, _kept(items)) if _wanted_back(items) else None
        # llama.cpp calls a response completed even when it stopped at the limit.
        at_limit = usage.output == self._endpoint.max_output_tokens
        finish = Finish.CUT if at_limit else _finish(self._response, items)
        return Reply(_text(items), calls, finish, usage, native)


def _finish(response: Json, items: list[Json]) -> Finish:
    reason = (response.get("incomplete_details") or {}).get("reason")
    if reason == "content_filter" or any(part["type"] == "refusal" for part in _parts(items)):
        return Finish.REFUSED
    return Finish.CUT if response.get("status") == "incomplete" else Finish.COMPLETE


def _wanted_back(items: list[Json]) -> bool:
    """Reasoning that is not encrypted cannot go back, nor can the ids of the items that follow it."""
    reasoning = [item.get("encrypted_content") for item in items if item["type"] == "reasoning"]
    return all(reasoning) if reasoning else any(item.get("phase") for item in items)


def _kept(items: list[Json]) -> list[Json]:
    """A call keeps only its place and its item id. The rest comes from `Reply.calls`."""
    return [{key: i[key] for key in ("type", "id") if key in i} if _is_call(i) else i for i in items]


API = Api(openai_sdk.KEY_ENV, "responses", openai_sdk.connect, _body, _Reader, _thinking)
