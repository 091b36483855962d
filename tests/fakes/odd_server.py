"""An MCP server of the handshake era, written by hand so that it can do what the SDK's server would not.

It lists one tool a page. Its working folder steers it: with a file `refuse` there it exits at once, with
`changed` its tools take other arguments, with `resources` it has some, and it appends its process id to
`pids`.
"""

import json
import os
import subprocess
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
asking = {}


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def text(value):
    return {"result": {"content": [{"type": "text", "text": json.dumps(value)}]}}


def flood(id, megabytes, id_last):
    """In pieces, so that only the reader could run out of memory. Servers in TypeScript put the id last."""
    envelope = f'"jsonrpc":"2.0","id":{id}'
    sys.stdout.write(
        "{" + ("" if id_last else f"{envelope},") + '"result":{"content":[{"type":"text","text":"'
    )
    for _ in range(megabytes):
        sys.stdout.write("x" * 2**20)
    print('"}]}' + (f",{envelope}" if id_last else "") + "}", flush=True)


def page(number):
    name = list(HINTS)[number]
    schema = {"type": "object", "required": ["new"] if Path("changed").exists() else []}
    more = {"nextCursor": str(number + 1)} if number + 1 < len(HINTS) else {}
    return {"tools": [{"name": name, "inputSchema": schema, "annotations": HINTS[name]}], **more}


def call(id, arguments, meta):
    match arguments:
        case {"flood": megabytes}:
            return flood(id, megabytes, arguments.get("id_last"))
        case {"ask": form}:
            asking[f"q{id}"] = id
            return send(id=f"q{id}", method="elicitation/create", params=form)
        case {"progress": params}:
            send(method="notifications/progress", params={"progressToken": meta["progressToken"], **params})
            return None
        case {"change": True}:
            Path("changed").touch()
            send(method="notifications/tools/list_changed")
        case {"touch": file}:
            Path(file).touch()
        case {"spawn": command}:
            return text(subprocess.Popen(command).pid)
        case {"exit": code}:
            sys.exit(code)
        case {"freeze": seconds}:
            time.sleep(seconds)
        case {"stderr": said}:
            print(said, file=sys.stderr, flush=True)
        case {"response": response}:
            return response
        case {"ignore": True}:
            return None
        case {"garble": True}:
            return {"result": {"content": [{"type": "text", "text": "\ud800"}]}}
    seen = {"arguments": arguments, "env": dict(os.environ), "cwd": str(Path.cwd()), "notified": notified}
    return text({**seen, "argv": sys.argv[1:], "pid": os.getpid(), "meta": meta})


def respond(id, method, params):
    match method:
        case "server/discover" if "--strict" in sys.argv:
            sys.exit("expected initialize")
        case "initialize":
            hello = {
                "capabilities": {"tools": {}, "resources": {}},
                "serverInfo": {"name": "odd", "version": "1"},
            }
            return {"result": {"protocolVersion": "2025-06-18", **hello}}
        case "tools/list":
            return {"result": page(int(params.get("cursor", 0)))}
        case "tools/call":
            return call(id, params["arguments"], params.get("_meta", {}))
        case "resources/list" if Path("resources").exists():
            more = {} if "cursor" in params else {"nextCursor": "2"}
            return {
                "result": {"resources": [{"uri": f"odd://{params.get('cursor', 1)}", "name": "n"}], **more}
            }
        case "resources/read":
            return {"result": {"contents": [{"uri": params["uri"], "text": f"inside {params['uri']}"}]}}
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
        elif "method" not in request:
            send(id=asking.pop(request["id"]), **text(request.get("result") or request["error"]))
        elif response := respond(request["id"], request["method"], request.get("params", {})):
            send(id=request["id"], **response)
