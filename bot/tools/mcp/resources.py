"""A server's resources, offered as two more of its tools."""

from contextlib import suppress
from typing import Any

from mcp import Client, types
from mcp.shared.exceptions import MCPError

_READS = types.ToolAnnotations(read_only_hint=True)
LIST = types.Tool(
    name="list_resources",
    description="List this server's resources and URI templates.",
    input_schema={"type": "object", "properties": {"cursor": {"type": "string"}}},
    annotations=_READS,
)
READ = types.Tool(
    name="read_resource",
    description="Read one of this server's resources.",
    input_schema={"type": "object", "properties": {"uri": {"type": "string"}}, "required": ["uri"]},
    annotations=_READS,
)


async def offered(client: Client) -> list[types.Tool]:
    """Many servers declare resources and have none."""
    if client.server_capabilities.resources:
        with suppress(MCPError):
            if await _listing(client, None):
                return [LIST, READ]
    return []


async def call(client: Client, tool: types.Tool, arguments: dict[str, Any]) -> types.CallToolResult:
    if tool is LIST:
        lines = await _listing(client, arguments.get("cursor"))
        return types.CallToolResult(content=[types.TextContent(text="\n".join(lines) or "There are none.")])
    read = await client.read_resource(arguments["uri"])
    return types.CallToolResult(content=[types.EmbeddedResource(resource=part) for part in read.contents])


async def _listing(client: Client, cursor: str | None) -> list[str]:
    page = await client.list_resources(cursor=cursor)
    lines = [_line(resource.uri, resource) for resource in page.resources]
    if not cursor:
        with suppress(MCPError):  # Templates are optional.
            templates = (await client.list_resource_templates()).resource_templates
            lines += [_line(template.uri_template, template) for template in templates]
    return [*lines, f"For more, pass the cursor {page.next_cursor}"] if page.next_cursor else lines


def _line(uri: str, about: types.Resource | types.ResourceTemplate) -> str:
    return " | ".join(filter(None, (uri, about.title or about.name, about.mime_type, about.description)))
