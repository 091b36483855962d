"""A real MCP server for tests. Run it as `[sys.executable, tracker.__file__]`.

Every call first appends {"tool", "arguments"} as one line to the file named by TRACKER_LOG, if that is set.
"""

import asyncio
import gc
import json
import os
import sys
from pathlib import Path


def record(tool, **arguments):
    if log := os.environ.get("TRACKER_LOG"):
        with Path(log).open("a") as file:
            file.write(json.dumps({"tool": tool, "arguments": arguments}) + "\n")


async def opened(gate):
    while not Path(gate).exists():
        await asyncio.sleep(0.005)
    return "opened"


def serve():
    gc.set_threshold(50_000)
    # Imported here, so that a test that only wants this file's path does not pay for the SDK.
    from mcp.server.mcpserver import MCPServer
    from mcp.server.mcpserver.exceptions import ToolError
    from mcp.types import ToolAnnotations

    server = MCPServer("tracker", log_level="WARNING")
    reads = ToolAnnotations(read_only_hint=True)

    @server.tool(annotations=reads)
    async def search(query: str):
        """Search the tickets."""
        record("search", query=query)
        return f"found: {query}"

    @server.tool()
    async def create(title: str):
        """Open a ticket."""
        record("create", title=title)
        return f"created: {title}"

    @server.tool(annotations=ToolAnnotations(destructive_hint=True))
    async def drop(table: str):
        """Drop a table."""
        record("drop", table=table)
        return f"dropped: {table}"

    @server.tool(annotations=reads)
    async def slow_read(gate: str):
        """Read, once the file at `gate` exists."""
        record("slow_read", gate=gate)
        return await opened(gate)

    @server.tool()
    async def slow_write(gate: str):
        """Write, once the file at `gate` exists."""
        record("slow_write", gate=gate)
        return await opened(gate)

    @server.tool(annotations=reads)
    async def big(size: int):
        """Return `size` characters, in numbered lines."""
        record("big", size=size)
        return "".join(f"line {number:010}\n" for number in range(size // 16 + 1))[:size]

    @server.tool()
    async def fail():
        """Answer with an error."""
        record("fail")
        raise ToolError("the tracker is locked")

    @server.tool()
    async def die():
        """Exit without answering."""
        record("die")
        os._exit(1)

    gc.freeze()
    server.run()


if __name__ == "__main__":
    # This folder's platform.py would hide the standard library's.
    sys.path[:] = [entry for entry in sys.path if Path(entry) != Path(__file__).resolve().parent]
    serve()
