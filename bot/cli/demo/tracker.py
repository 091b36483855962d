"""The demo's ticket tracker: an MCP server, run as a script with the path of its journal.

The journal has a line for each call. It is the tracker's storage, and the tour's proof of what ran.
"""

import json
import re
import sys
from pathlib import Path

from mcp.server.mcpserver import MCPServer

_FIRST_TITLES = (
    "Checkout times out for large carts",
    "Checkout shows the wrong currency in Canada",
    "Password reset emails arrive late",
)


def serve(journal: Path) -> None:
    server = MCPServer("tracker", log_level="WARNING")

    def record(**call: str) -> None:
        with journal.open("a") as file:
            print(json.dumps(call), file=file)

    def tickets() -> list[dict[str, str]]:
        calls = map(json.loads, journal.read_text().splitlines())
        titles = [*_FIRST_TITLES, *(call["title"] for call in calls if call["tool"] == "create")]
        return [{"id": f"T-{number}", "title": title} for number, title in enumerate(titles, 101)]

    @server.tool()
    async def search(query: str = "") -> str:
        """List the open tickets whose titles share a word with the query. An empty query lists them all."""
        record(tool="search", query=query)
        words = _words(query)
        return json.dumps([ticket for ticket in tickets() if not words or words & _words(ticket["title"])])

    @server.tool()
    async def create(title: str) -> str:
        """Open a ticket."""
        record(tool="create", title=title)
        return json.dumps(tickets()[-1])

    server.run()


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w{4,}", text.lower()))


if __name__ == "__main__":
    serve(Path(sys.argv[1]))
