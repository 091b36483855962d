"""OpenAI Chat Completions, also as Ollama, llama.cpp, vLLM and OpenRouter speak it."""

from dataclasses import dataclass
from functools import lru_cache

from pydantic_core import to_json

from bot.config.settings import Endpoint
from bot.domain.messages import Finish, Reply, Usage, UserText
from bot.domain.model import Fault, ModelError, ModelRequest, Thinking, ToolSpec
from bot.providers import faults, openai_sdk, pictures, portable
from bot.providers.api import Api, Json

_Content = str | list[Json]

_FINISHES = {"length": Finish.CUT, "content_filter": Finish.REFUSED}
_FAILURES = ("error", "abort")


def _body(endpoint: Endpoint, request: ModelRequest) -> Json:
    body: Json = {"model": endpoint.name, "stream": True, "stream_options": {"include_usage": True}}
    if endpoint.max_output_tokens:
        # OpenAI's reasoning models reject the old name, and Ollama ignores the new one.
        body["max_tokens" if endpoint.base_url else "max_completion_tokens"] = endpoint.max_output_tokens
    if request.tools:
        body["tools"] = list(map(_tool, request.tools))
    body["messages"] = _messages(endpoint, request)
    return body


def _thinking(endpoint: Endpoint, level: Thinking) -> list[Json]:
    return [{"reasoning_effort": effort} for effort in openai_sdk.efforts(level)]


@lru_cache(maxsize=2048)
def _tool(tool: ToolSpec) -> Json:
    function = {
        "name": tool.name,
        "description": tool.description,
        "parameters": portable.schema(tool),
    }
    return {"type": "function", "function": function}


def _messages(endpoint: Endpoint, request: ModelRequest) -> list[Json]:
    messages: list[Json] = [{"role": "system", "content": request.system}] if request.system else []
    for message in request.messages:
        if isinstance(message, Reply):
            messages.append(_assistant(endpoint, message))
        elif not isinstance(message, UserText):
            id, text = portable.call_id(message.call_id), portable.text(message.text)
            messages.append({"role": "tool", "tool_call_id": id, "content": text})
        elif messages and messages[-1]["role"] == "user":  # Many chat templates insist on alternating roles.
            messages[-1]["content"] = _joined(messages[-1]["content"], _user(message))
        else:
            messages.append({"role": "user", "content": _user(message)})
    return messages


def _user(message: UserText) -> _Content:
    """Text alone stays a string, which is all that some servers take."""
    text = portable.text(message.text)
    images = [{"type": "image_url", "image_url": {"url": pictures.data_url(i)}} for i in message.images]
    return [*_parts(text), *images] if images else text


def _joined(first: _Content, second: _Content) -> _Content:
    if isinstance(first, str) and isinstance(second, str):
        return f"{first}\n\n{second}"
    return [*_parts(first), *_parts(second)]


def _parts(content: _Content) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _assistant(endpoint: Endpoint, reply: Reply) -> Json:
    message: Json = {"role": "assistant", "content": reply.text if reply.calls else portable.text(reply.text)}
    if reply.calls:
        message["tool_calls"] = [
            {
                "id": portable.call_id(call.id),
                "type": "function",
                "function": {
                    "name": portable.name(call.name),
                    "arguments": portable.arguments_json(call.arguments),
                },
            }
            for call in reply.calls
        ]
    for fields in portable.own_blocks(endpoint, reply):
        message |= fields
    return message


@dataclass(slots=True)
class _Call:
    index: int | None
    id: str | None
    name: str = ""
    arguments: str = ""


class _Reader:
    def __init__(self, endpoint: Endpoint) -> None:
        self.pieces: list[str] = []
        self._endpoint = endpoint
        self._refusal: list[str] = []
        self._calls: list[_Call] = []
        self._reasoning: list[str] = []
        self._details: list[Json] = []
        self._reason: str | None = None
        self._usage = Usage()

    def feed(self, event: Json) -> bool:
        if event.get("error"):
            raise faults.from_event(event)
        if usage := event.get("usage"):
            counts = usage.get("prompt_tokens"), usage.get("completion_tokens")
            self._usage = openai_sdk.usage(*counts, usage.get("prompt_tokens_details"))
        for choice in event.get("choices") or ():
            if delta := choice.get("delta"):
                self._add(delta)
            if reason := choice.get("finish_reason"):
                if reason in _FAILURES:
                    raise ModelError(Fault.UNAVAILABLE, f"finish_reason is {reason}")
                self._reason = reason
        return False  # Usage may follow the finish reason.

    def reply(self) -> Reply | None:
        if self._reason is None:
            return None
        finish = Finish.REFUSED if self._refusal else _FINISHES.get(self._reason, Finish.COMPLETE)
        calls = tuple(portable.call(call.id, call.name, call.arguments) for call in self._calls)
        # Reasoning models behind this API want their reasoning back with the results of their calls.
        reasoning = {"reasoning_content": "".join(self._reasoning), "reasoning_details": self._details}
        fields = {key: value for key, value in reasoning.items() if value}
        native = portable.native(self._endpoint, [fields]) if calls and fields else None
        return Reply("".join(self.pieces or self._refusal), calls, finish, self._usage, native)

    def _add(self, delta: Json) -> None:
        for field, value in delta.items():
            if not value:
                continue
            if field == "content":
                self.pieces.append(value)
            elif field == "refusal":
                self._refusal.append(value)
            elif field == "reasoning_content":
                self._reasoning.append(value)
            elif field == "reasoning_details":
                for detail in value:
                    self._add_detail(detail)
            elif field == "tool_calls":
                for part in value:
                    self._add_call(part)

    def _add_call(self, part: Json) -> None:
        """Servers leave out ids or indexes, repeat them, or give every call the same index."""
        index, id, function = part.get("index"), part.get("id"), part.get("function") or {}
        name, arguments = function.get("name"), function.get("arguments") or ""
        call = next((c for c in reversed(self._calls) if index in (None, c.index)), None)
        if call is None or (name and call.name and (id != call.id if id else _whole(call))):
            self._calls.append(call := _Call(index, id))
        call.name = call.name or name or ""
        call.arguments += arguments if isinstance(arguments, str) else to_json(arguments).decode()

    def _add_detail(self, detail: Json) -> None:
        """OpenRouter streams a block in pieces, and takes it back whole."""
        field = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(detail["type"])
        last = self._details[-1] if self._details else {}
        if field and (last.get("type"), last.get("index")) == (detail["type"], detail.get("index")):
            joined = (last.get(field) or "") + (detail.get(field) or "")
            last |= {key: value for key, value in detail.items() if value} | {field: joined}
        else:
            self._details.append(detail)


def _whole(call: _Call) -> bool:
    return call.arguments == "{}" or bool(portable.arguments(call.arguments))


API = Api(openai_sdk.KEY_ENV, "chat/completions", openai_sdk.connect, _body, _Reader, _thinking)
