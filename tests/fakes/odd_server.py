"""An MCP server of the handshake era, written by hand so that it can do what the SDK's server would not.

It lists one tool a page. Its working folder steers it: with a file `refuse` there it exits at once, with
`changed` its tools take other arguments, and it appends its process id to `pids`.
"""

import json
import os
import sys
import time
from pathlib import Path

HINTS = {
    "answer": None,
    "titled": {"title": "Only a title"},
    "reads": {"readOnlyHint": True, "destructiveHint": True},
    "browses": {"readOnlyHint": True, "openWorldHint": True},
    "adds": {"readOnlyHint": False, "destructiveHint": False},
    "writes": {"readOnlyHint": False},
}
notified = []


def page(number):
    name = list(HINTS)[number]
    schema = {"type": "object", "required": ["new"] if Path("changed").exists() else []}
    more = {"nextCursor": str(number + 1)} if number + 1 < len(HINTS) else {}
    return {"tools": [{"name": name, "inputSchema": schema, "annotations": HINTS[name]}], **more}


def call(arguments):
    match arguments:
        case {"exit": code}:
            sys.exit(code)
        case {"freeze": seconds}:
            time.sleep(seconds)
        case {"stderr": text}:
            print(text, file=sys.stderr, flush=True)
        case {"response": response}:
            return response
        case {"ignore": True}:
            return None
        case {"garble": True}:
            return {"result": {"content": [{"type": "text", "text": "\ud800"}]}}
    seen = {"arguments": arguments, "env": dict(os.environ), "cwd": str(Path.cwd()), "notified": notified}
    return {"result": {"content": [{"type": "text", "text": json.dumps(seen)}]}}


def respond(method, params):
    match method:
        case "initialize":
            hello = {"capabilities": {"tools": {}}, "serverInfo": {"name": "odd", "version": "1"}}
            return {"result": {"protocolVersion": "2025-06-18", **hello}}
        case "tools/list":
            return {"result": page(int(params.get("cursor", 0)))}
        case "tools/call":
            return call(params["arguments"])
    return {"error": {"code": -32601, "message": "Method not found"}}


if __name__ == "__main__":
    with Path("pids").open("a") as pids:
        print(os.getpid(), file=pids)
    if Path("refuse").exists():
        sys.exit(f"cannot sign in with {os.environ.get('ODD_TOKEN')}")
    for line in sys.stdin:
        request = json.loads(line)
        if "id" not in request:
            notified.append(request["method"])
        elif response := respond(request["method"], request.get("params", {})):
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **response}), flush=True)
