"""OpenAI Chat Completions."""

from tests.fakes.model.wire import (
    Item,
    SeenCall,
    add_content,
    data,
    image_at,
    parsed,
    pieces,
    require,
    sign,
    text_of,
    tool_names,
)

PATH = "/v1/chat/completions"
TEXT_MARK = b'"delta":{"content":'
KEY_ENV = "OPENAI_API_KEY"
FINISH = {"complete": "stop", "cut": "length", "refused": "content_filter"}
CODES = {401: "invalid_api_key", 404: "model_not_found", 429: "rate_limit_exceeded"}


def read(body, secret):
    require(body.get("tools") != [], "tools must not be an empty array")
    functions = [tool["function"] for tool in body.get("tools") or ()]
    require(len(functions) <= 128, "at most 128 tools")
    system, items = [], []
    for message in body["messages"]:
        role, content = message["role"], message.get("content")
        if role in ("system", "developer"):
            system.append(text_of(content))
        elif role == "user":
            add_content(items, content, "text", _image)
        elif role == "tool":
            items.append(Item("tool", text_of(content), call_id=message["tool_call_id"]))
        else:
            items.append(_assistant(message, text_of(content), secret))
    return "\n".join(system), tool_names([(f["name"], f["parameters"]) for f in functions]), items


def thinking(body):
    require("reasoning" not in body and "thinking" not in body, "unknown parameter")
    return effort(body["reasoning_effort"]) if "reasoning_effort" in body else None


def effort(value):
    require(value in ("none", "minimal", "low", "medium", "high", "xhigh", "max"), "unknown effort")
    return "off" if value == "none" else value


def _image(part):
    require(part["type"] == "image_url", "unknown part")
    return image_at(part["image_url"]["url"])


def _assistant(message, text, secret):
    require(message["role"] == "assistant", "unknown role")
    require(message.get("tool_calls") != [], "tool_calls must not be an empty array")
    item = Item("assistant", text)
    for call in message.get("tool_calls") or ():
        require(len(call["id"]) <= 40, "a call id is longer than 40 characters")
        require(call["type"] == "function", "unknown call type")
        function = call["function"]
        item.calls.append(SeenCall(call["id"], function["name"], parsed(function["arguments"])))
    for detail in message.get("reasoning_details", ()):
        require(detail.get("signature") == sign(secret, detail["text"]), "invalid reasoning signature")
        item.thoughts.append(detail["text"])
    require(text or item.calls, "an assistant message needs content or tool_calls")
    return item


def events(turn, body):
    head = {"id": f"chatcmpl-{turn.id}", "object": "chat.completion.chunk", "created": 1, "model": turn.model}

    def chunk(delta, finish=None):
        return data({**head, "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]})

    yield from map(chunk, _deltas(turn))
    answer = turn.answer
    yield chunk({}, "tool_calls" if answer.calls and answer.finish == "complete" else FINISH[answer.finish])
    if body.get("stream_options", {}).get("include_usage"):
        usage = {
            "prompt_tokens": turn.input,
            "completion_tokens": turn.output,
            "total_tokens": turn.input + turn.output,
            "prompt_tokens_details": {"cached_tokens": turn.cached},
        }
        yield data({**head, "choices": [], "usage": usage})
    yield b"data: [DONE]\n\n"


def _deltas(turn):
    answer = turn.answer
    yield {"role": "assistant", "content": ""}
    if answer.thought:  # OpenAI streams no reasoning on this API. This is OpenRouter's shape.
        detail = {"type": "reasoning.text", "format": "anthropic-claude-v1", "index": 0}
        for piece in pieces(answer.thought, 2):
            yield {"reasoning": piece, "reasoning_details": [{**detail, "text": piece}]}
        yield {"reasoning_details": [{**detail, "signature": turn.signature}]}
    for piece in pieces(answer.text, answer.chunks):
        yield {"refusal" if answer.finish == "refused" else "content": piece}
    for index, (id, call) in enumerate(zip(turn.call_ids, answer.calls, strict=True)):
        function = {"name": call.name, "arguments": ""}
        yield {"tool_calls": [{"index": index, "id": id, "type": "function", "function": function}]}
        for piece in pieces(call.arguments, 2):
            yield {"tool_calls": [{"index": index, "function": {"arguments": piece}}]}


def error(status, message, code=None):
    kind = "server_error" if status >= 500 else "invalid_request_error"
    return {"error": {"message": message, "type": kind, "param": None, "code": code or CODES.get(status)}}


def too_long(tokens, window):
    message = f"This model's maximum context length is {window} tokens. However, your messages resulted in"
    return 400, error(400, f"{message} {tokens} tokens.", "context_length_exceeded")


def stream_error(status):
    return data(error(status, "The server had an error while processing your request."))
