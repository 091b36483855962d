"""OpenAI Responses."""

import base64

from tests.fakes.model import chat
from tests.fakes.model.wire import (
    Item,
    SeenCall,
    add_content,
    image_at,
    named,
    parsed,
    pieces,
    require,
    sign,
    text_of,
    tool_names,
)

PATH = "/v1/responses"
TEXT_MARK = b'"type":"response.output_text.delta"'
KEY_ENV = chat.KEY_ENV
error = chat.error


def read(body, secret):
    require(body.get("store") is False and "previous_response_id" not in body, "this server stores nothing")
    require(body.get("max_output_tokens", 16) >= 16, "max_output_tokens must be at least 16")
    entries, items = body["input"], []
    ids = [entry["id"] for entry in entries if "id" in entry]
    require(len(set(ids)) == len(ids), "duplicate item id")
    for entry, following in zip(entries, [*entries[1:], {}], strict=True):
        kind = entry.get("type", "message")
        if kind == "function_call_output":
            items.append(Item("tool", text_of(entry["output"]), call_id=entry["call_id"]))
        elif entry.get("role") == "user":
            add_content(items, entry["content"], "input_text", _image)
        else:
            if not items or items[-1].role != "assistant":
                items.append(Item("assistant"))
            _read_output(kind, entry, following, items[-1], secret)
    tools = tool_names([(tool["name"], tool["parameters"]) for tool in body.get("tools", ())])
    return body.get("instructions") or "", tools, items


def thinking(body):
    require("reasoning_effort" not in body and "thinking" not in body, "unknown parameter")
    return chat.effort(body["reasoning"]["effort"]) if "reasoning" in body else None


def _image(part):
    require(part["type"] == "input_image" and part["detail"] in ("auto", "low", "high"), "unknown part")
    return image_at(part["image_url"])


def _read_output(kind, entry, following, item, secret):
    if kind == "function_call":
        require(len(entry["call_id"]) <= 64, "a call id is longer than 64 characters")
        item.calls.append(SeenCall(entry["call_id"], entry["name"], parsed(entry["arguments"])))
    elif kind == "reasoning":
        signature, _, encoded = entry["encrypted_content"].partition(".")
        thought = base64.b64decode(encoded).decode()
        require(signature == sign(secret, thought), "the encrypted content could not be verified")
        require("summary" in entry, "a reasoning item needs a summary")
        require("id" in following, "a reasoning item was provided without its required following item")
        item.thoughts.append(thought)
    else:
        require((kind, entry["role"]) == ("message", "assistant"), f"unknown item {kind}")
        item.text += text_of(entry["content"])


def events(turn, body):
    return (named({**event, "sequence_number": n}) for n, event in enumerate(_events(turn)))


def _events(turn):
    response = {
        "id": f"resp_{turn.id}",
        "object": "response",
        "created_at": 1,
        "model": turn.model,
        "status": "in_progress",
        "output": [],
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
    }
    yield {"type": "response.created", "response": response}
    yield {"type": "response.in_progress", "response": response}
    output = []
    for index, (item, blank, inner) in enumerate(_items(turn)):
        yield {"type": "response.output_item.added", "output_index": index, "item": item | blank}
        yield from ({**event, "item_id": item["id"], "output_index": index} for event in inner)
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
        output.append(item)
    usage = {
        "input_tokens": turn.input,
        "input_tokens_details": {"cached_tokens": turn.cached, "cache_write_tokens": 0},
        "output_tokens": turn.output,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": turn.input + turn.output,
    }
    answer = turn.answer
    reasons = {"cut": "max_output_tokens", "refused": None if answer.text else "content_filter"}
    reason = reasons.get(answer.finish)
    status = "incomplete" if reason else "completed"
    details = reason and {"reason": reason}
    end = {"status": status, "output": output, "usage": usage, "incomplete_details": details}
    yield {"type": f"response.{status}", "response": response | end}


def _items(turn):
    """Each finished item, what it lacks when it is announced, and the events in between."""
    answer = turn.answer
    if answer.thought:
        sealed = f"{turn.signature}.{base64.b64encode(answer.thought.encode()).decode()}"
        item = {"type": "reasoning", "id": f"rs_{turn.id}", "summary": [], "encrypted_content": sealed}
        yield item, {"encrypted_content": sealed[:8]}, []
    if answer.text:
        yield _message(turn)
    for n, (id, call) in enumerate(zip(turn.call_ids, answer.calls, strict=True)):
        item = {"type": "function_call", "id": f"fc_{turn.id}_{n}", "call_id": id, "name": call.name}
        kind = "response.function_call_arguments"
        inner = [{"type": f"{kind}.delta", "delta": piece} for piece in pieces(call.arguments, 2)]
        inner.append({"type": f"{kind}.done", "name": call.name, "arguments": call.arguments})
        blank = {"arguments": "", "status": "in_progress"}
        yield item | {"arguments": call.arguments, "status": "completed"}, blank, inner


def _message(turn):
    answer = turn.answer
    kind, key = ("refusal", "refusal") if answer.finish == "refused" else ("output_text", "text")
    part = {"type": kind, key: answer.text, "annotations": []}
    deltas = pieces(answer.text, answer.chunks)
    inner = [
        {"type": "response.content_part.added", "part": part | {key: ""}},
        *({"type": f"response.{kind}.delta", "delta": piece, "logprobs": []} for piece in deltas),
        {"type": f"response.{kind}.done", key: answer.text, "logprobs": []},
        {"type": "response.content_part.done", "part": part},
    ]
    item = {"type": "message", "id": f"msg_{turn.id}", "role": "assistant", "status": "completed"}
    blank = {"content": [], "status": "in_progress"}
    return item | {"content": [part]}, blank, [event | {"content_index": 0} for event in inner]


def too_long(tokens, window):
    """When streaming, this API reports it inside a 200."""
    problem = error(400, "Your input exceeds the context window of this model.", "context_length_exceeded")
    return 200, named({"type": "error", "sequence_number": 0, **problem})


def stream_error(status):
    problem = {"code": chat.CODES.get(status, "server_error"), "message": "The request failed."}
    return named({"type": "response.failed", "response": {"status": "failed", "error": problem}})
