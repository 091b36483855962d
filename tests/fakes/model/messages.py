"""Anthropic Messages."""

import re

from tests.fakes.model.wire import (
    Item,
    SeenCall,
    add_user,
    image,
    named,
    pieces,
    require,
    sign,
    text_of,
    tool_names,
)

PATH = "/v1/messages"
TEXT_MARK = b'"type":"text_delta"'
KEY_ENV = "ANTHROPIC_API_KEY"
CALL_ID = re.compile(r"[a-zA-Z0-9_-]+")
FINISH = {"complete": "end_turn", "cut": "max_tokens", "refused": "refusal"}
TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    529: "overloaded_error",
}


def read(body, secret):
    require(isinstance(body.get("max_tokens"), int), "max_tokens is required")
    system, tools, items = _blocks(body.get("system", [])), body.get("tools", []), []
    markable = [body, *system, *tools]
    for message in body["messages"]:
        blocks = _blocks(message["content"])
        require(blocks, "all messages must have non-empty content")
        markable += blocks
        if message["role"] == "user":
            _read_user(blocks, items)
        else:
            require(message["role"] == "assistant", "unknown role")
            items.append(_assistant(blocks, secret))
    require(sum("cache_control" in block for block in markable) <= 4, "at most 4 cache breakpoints")
    return text_of(system), tool_names([(tool["name"], tool["input_schema"]) for tool in tools]), items


def thinking(body):
    require("reasoning" not in body and "reasoning_effort" not in body, "unknown parameter")
    effort = body.get("output_config", {}).get("effort")
    require(effort in (None, "low", "medium", "high", "xhigh", "max"), "unknown effort")
    match body.get("thinking"):
        case {"type": "disabled"}:
            return "off"
        case {"type": "enabled", "budget_tokens": budget}:
            require(1024 <= budget < body["max_tokens"], "a budget is from 1024 to below max_tokens")
            return "low" if budget < 4000 else "medium" if budget < 10_000 else "high"
        case other:
            require(other in (None, {"type": "adaptive"}), "unknown thinking type")
            return effort


def _blocks(content):
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    require(all(b["text"].strip() for b in blocks if b["type"] == "text"), "a text block is blank")
    return blocks


def _read_user(blocks, items):
    for block in blocks:
        if block["type"] == "tool_result":
            text = text_of(block.get("content"))
            require(text or not block.get("is_error"), "an error result needs content")
            items.append(Item("tool", text, call_id=block["tool_use_id"]))
        elif block["type"] == "image":
            source = block["source"]
            require(source["type"] == "base64", "unknown image source")
            if not items or items[-1].role != "user":
                items.append(Item("user"))
            items[-1].images.append(image(source["media_type"], source["data"]))
        else:
            add_user(items, block["text"])


def _assistant(blocks, secret):
    require(blocks[-1]["type"] != "thinking", "the final block of a message cannot be thinking")
    item = Item("assistant")
    for block in blocks:
        if block["type"] == "tool_use":
            require(CALL_ID.fullmatch(block["id"]), f"bad call id {block['id']!r}")
            item.calls.append(SeenCall(block["id"], block["name"], block["input"]))
        elif block["type"] == "thinking":
            require(blocks[0]["type"] == "thinking", "a message with thinking must start with it")
            require(block.keys() == {"type", "thinking", "signature"}, "a thinking block was changed")
            require(block["signature"] == sign(secret, block["thinking"]), "invalid thinking signature")
            item.thoughts.append(block["thinking"])
        else:
            item.text += block["text"]
    return item


def events(turn, body):
    return map(named, _events(turn))


def _events(turn):
    usage = {
        "input_tokens": turn.input - turn.cached,
        "cache_read_input_tokens": turn.cached,
        "cache_creation_input_tokens": 0,
        "output_tokens": 1,
    }
    message = {"id": f"msg_{turn.id}", "type": "message", "role": "assistant", "model": turn.model}
    yield {"type": "message_start", "message": message | {"content": [], "stop_reason": None, "usage": usage}}
    yield {"type": "ping"}
    for index, (block, deltas) in enumerate(_content(turn)):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    answer = turn.answer
    reason = "tool_use" if answer.calls and answer.finish == "complete" else FINISH[answer.finish]
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": turn.output}}
    yield {"type": "message_stop"}


def _content(turn):
    answer = turn.answer
    if answer.thought:
        deltas = [{"type": "thinking_delta", "thinking": piece} for piece in pieces(answer.thought, 2)]
        deltas.append({"type": "signature_delta", "signature": turn.signature})
        yield {"type": "thinking", "thinking": "", "signature": ""}, deltas
    if answer.text:
        deltas = [{"type": "text_delta", "text": piece} for piece in pieces(answer.text, answer.chunks)]
        yield {"type": "text", "text": ""}, deltas
    for id, call in zip(turn.call_ids, answer.calls, strict=True):
        parts = ["", *pieces("" if call.arguments == "{}" else call.arguments, 2)]
        deltas = [{"type": "input_json_delta", "partial_json": part} for part in parts]
        yield {"type": "tool_use", "id": id, "name": call.name, "input": {}}, deltas


def error(status, message):
    return {"type": "error", "error": {"type": TYPES.get(status, "api_error"), "message": message}}


def too_long(tokens, window):
    return 400, error(400, f"prompt is too long: {tokens} tokens > {window} maximum")


def stream_error(status):
    return named(error(status, "The request failed."))
