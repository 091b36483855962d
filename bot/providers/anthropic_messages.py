"""Anthropic Messages, with prompt caching."""

from collections.abc import Iterable

import anthropic
import httpx2
from pydantic_core import to_json

from bot.config.settings import Endpoint
from bot.domain.messages import Finish, Image, Outcome, Reply, ToolCall, ToolResult, Usage, UserText
from bot.domain.model import Fault, ModelError, ModelRequest, Thinking, ToolSpec
from bot.providers import faults, pictures, portable
from bot.providers.api import Api, Json, Sdk, pooled

_MAX_TOKENS = 16_000
_BUDGETS = {"low": 1024, "medium": 4096, "high": 12_000}
_FINISHES = {
    **dict.fromkeys(("end_turn", "tool_use", "stop_sequence"), Finish.COMPLETE),
    "refusal": Finish.REFUSED,
}
_DELTA_FIELDS = {
    "text_delta": "text",
    "thinking_delta": "thinking",
    "signature_delta": "signature",
    "input_json_delta": "partial_json",
}
_COUNTS = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


def _connect(base_url: str | None, key: str, timeout: httpx2.Timeout) -> Sdk:
    client = anthropic.AsyncAnthropic(
        api_key=key,
        base_url=base_url and base_url.rstrip("/").removesuffix("/v1"),  # One URL then suits all three APIs.
        timeout=timeout,
        max_retries=0,
        open_telemetry=False,
        http_client=pooled(anthropic.DefaultAioHttpClient),
    )
    return Sdk(client, anthropic.APIError, "v1/models", anthropic.Omit())


def _body(endpoint: Endpoint, request: ModelRequest) -> Json:
    tools = [_tool(tool) for tool in request.tools]
    system = [{"type": "text", "text": request.system}] if request.system.strip() else []
    messages = _messages(endpoint, request)
    # Breakpoints: what all threads share, where the last request ended, and where this one ends.
    # The middle one matters because the cache looks back only twenty blocks from each.
    _mark(system or tools)
    for message in [message for message in messages[-3:] if message["role"] == "user"]:
        _mark(message["content"])
    limit = endpoint.max_output_tokens or _MAX_TOKENS
    prompt = {"tools": tools, "system": system, "messages": messages}
    return {"model": endpoint.name, "stream": True, "max_tokens": limit} | {
        k: v for k, v in prompt.items() if v
    }


def _thinking(endpoint: Endpoint, level: Thinking) -> list[Json]:
    if level == "off":  # Some models always think, and can only be asked to think little.
        return [{"thinking": {"type": "disabled"}}, {"output_config": {"effort": "low"}}]
    adaptive = {"thinking": {"type": "adaptive"}, "output_config": {"effort": level}}
    # Models before Claude 4.6 take only a budget, which comes out of the answer's tokens.
    budget = min(_BUDGETS[level], (endpoint.max_output_tokens or _MAX_TOKENS) * 3 // 4)
    if budget < _BUDGETS["low"]:
        return [adaptive]
    return [adaptive, {"thinking": {"type": "enabled", "budget_tokens": budget}}]


def _mark(blocks: list[Json]) -> None:
    if blocks:
        blocks[-1]["cache_control"] = {"type": "ephemeral"}


def _tool(tool: ToolSpec) -> Json:
    return {"name": tool.name, "description": tool.description, "input_schema": portable.schema(tool)}


def _messages(endpoint: Endpoint, request: ModelRequest) -> list[Json]:
    messages: list[Json] = []
    for message in request.messages:
        if isinstance(message, Reply):
            messages.append({"role": "assistant", "content": _assistant(endpoint, message)})
        elif messages and messages[-1]["role"] == "user":
            messages[-1]["content"] += _user(message)
        else:
            messages.append({"role": "user", "content": _user(message)})
    return messages


def _user(message: UserText | ToolResult) -> list[Json]:
    text = portable.text(message.text)
    if isinstance(message, UserText):
        return [{"type": "text", "text": text}, *map(_image, message.images)]
    id, failed = portable.call_id(message.call_id), message.outcome is Outcome.FAILED
    return [{"type": "tool_result", "tool_use_id": id, "content": text, "is_error": failed}]


def _image(image: Image) -> Json:
    source = {"type": "base64", "media_type": image.media_type, "data": pictures.encoded(image)}
    return {"type": "image", "source": source}


def _assistant(endpoint: Endpoint, reply: Reply) -> list[Json]:
    calls: list[Json] = [
        {
            "type": "tool_use",
            "id": portable.call_id(call.id),
            "name": portable.name(call.name),
            "input": portable.arguments(call.arguments),
        }
        for call in reply.calls
    ]
    own = portable.own_blocks(endpoint, reply)
    if own and _text(own) == reply.text and sum(map(_is_call, own)) == len(calls):
        return [calls.pop(0) if _is_call(block) else block for block in own]
    if calls and not reply.text.strip():
        return calls
    return [{"type": "text", "text": portable.text(reply.text)}, *calls]


def _is_call(block: Json) -> bool:
    return bool(block["type"] == "tool_use")


def _text(blocks: Iterable[Json]) -> str:
    return "".join(block["text"] for block in blocks if block["type"] == "text")


class _Reader:
    def __init__(self, endpoint: Endpoint) -> None:
        self.pieces: list[str] = []
        self._endpoint = endpoint
        self._blocks: dict[int, Json] = {}
        self._counts: Json = {}
        self._reason: str | None = None
        self._stopped = False

    def feed(self, event: Json) -> bool:
        match event.get("type", "error"):
            case "content_block_delta":
                delta = event["delta"]
                if field := _DELTA_FIELDS.get(delta["type"]):
                    block = self._blocks[event["index"]]
                    block[field] = block.get(field, "") + delta[field]
                    if field == "text" and delta[field]:
                        self.pieces.append(delta[field])
            case "content_block_start":
                self._blocks[event["index"]] = event["content_block"]
            case "message_start":
                self._count(event["message"])
            case "message_delta":
                self._count(event)
                self._reason = event["delta"].get("stop_reason") or self._reason
            case "message_stop":
                self._stopped = True
            case "error":
                raise faults.from_event(event)
        return self._stopped

    def reply(self) -> Reply | None:
        if not self._stopped or self._reason is None:
            return None
        if self._reason == "model_context_window_exceeded":
            raise ModelError(Fault.TOO_LONG, "the answer filled the context window")
        blocks = [b for b in self._blocks.values() if b["type"] != "text" or b["text"].strip()]
        # A call keeps only its place among the signed blocks. The rest comes from `Reply.calls`.
        kept = [{"type": "tool_use"} if _is_call(block) else block for block in blocks]
        signed = any(block.get("signature") or block["type"] == "redacted_thinking" for block in blocks)
        return Reply(
            _text(blocks),
            tuple(_call(block) for block in blocks if _is_call(block)),
            _FINISHES.get(self._reason, Finish.CUT),
            Usage(*(self._counts.get(count, 0) for count in _COUNTS)),
            portable.native(self._endpoint, kept) if signed else None,
        )

    def _count(self, holder: Json) -> None:
        """Counts are running totals, and a later event may leave some out."""
        self._counts |= {key: value for key, value in (holder.get("usage") or {}).items() if value}


def _call(block: Json) -> ToolCall:
    arguments = block.get("partial_json") or to_json(block.get("input") or {}).decode()
    return portable.call(block.get("id"), block["name"], arguments)


API = Api("ANTHROPIC_API_KEY", "v1/messages", _connect, _body, _Reader, _thinking)
