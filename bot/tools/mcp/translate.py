"""From MCP's types to ours."""

import json

from mcp import types

from bot.domain.tools import Effect


def claimed_effect(tool: types.Tool) -> Effect | None:
    hints = tool.annotations
    if hints is None or (hints.read_only_hint is None and hints.destructive_hint is None):
        return None
    if hints.read_only_hint:
        return Effect.EGRESS if hints.open_world_hint else Effect.READ
    # In MCP, a tool that writes is destructive unless it says otherwise.
    return Effect.WRITE if hints.destructive_hint is False else Effect.DESTRUCTIVE


def result_text(result: types.CallToolResult) -> str:
    parts = [_text(block) for block in result.content]
    has_text = any(isinstance(block, types.TextContent) and block.text for block in result.content)
    if not has_text and result.structured_content is not None:
        parts.insert(0, json.dumps(result.structured_content, ensure_ascii=False))
    return "\n".join(filter(None, parts))


def _text(block: types.ContentBlock) -> str:
    match block:
        case (
            types.TextContent(text=text)
            | types.EmbeddedResource(resource=types.TextResourceContents(text=text))
        ):
            return text
        case types.EmbeddedResource(resource=resource):
            return f"[file {resource.uri}, not shown]"
        case types.ResourceLink():
            return f"[link to {block.name}: {block.uri}]"
        case _:
            return f"[{block.type} ({block.mime_type}), not shown]"
