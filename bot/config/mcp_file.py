"""`mcp_file`: the servers of Claude Desktop, Claude Code, Cursor or VS Code, as `[mcp]` tables."""

import json
import os
import re
from pathlib import Path
from typing import Any

from bot.config.text_file import read_text
from bot.domain.errors import SetupError

Table = dict[str, Any]

_STRING = r'("(?:[^"\\\n]|\\.)*")'
_COMMENT = re.compile(rf"{_STRING}|//[^\n]*|/\*.*?\*/", re.DOTALL)
_LAST_COMMA = re.compile(rf"{_STRING}|,(?=\s*[\]}}])")
_SHAPES = {"command": str, "args": list, "cwd": str, "env": dict, "headers": dict}
_KINDS = {str: "text", list: "a list", dict: "an object"}


def with_servers(document: Table, folder: Path) -> Table:
    """A key of `[mcp.NAME]` replaces the file's. Raises `SetupError`."""
    named, own = document.get("mcp_file"), document.get("mcp", {})
    if not (isinstance(named, str) and isinstance(own, dict)):
        return document
    file = folder / os.path.expanduser(named)  # noqa: PTH111 - `Path`'s raises for an unknown user
    servers: Table = {}
    for label, entry in _entries(file).items():
        if not isinstance(entry, dict):
            raise SetupError(f'{file}: the server "{label}" must be an object, with a command or a url.')
        if entry.get("disabled") is True:
            continue
        if (name := _name(label)) in servers:
            raise SetupError(f'{file}: "{label}" and another server would both be named {name}. Rename one.')
        servers[name] = _table(entry, file, label)
    for name, table in own.items():
        servers[name] = {**servers.get(name, {}), **table} if isinstance(table, dict) else table
    return {**document, "mcp": servers}


def _entries(file: Path) -> Table:
    text = read_text(file, "Correct mcp_file, or remove it")
    # Editors allow comments and last commas. Line ends stay, so that an error's line number is right.
    text = _COMMENT.sub(lambda found: found[1] or "\n" * found[0].count("\n"), text)
    try:
        document = json.loads(_LAST_COMMA.sub(lambda found: found[1] or "", text))
    except json.JSONDecodeError as error:
        raise SetupError(f"{file}: not valid JSON: {error.msg}. Correct line {error.lineno}.") from None
    match document:
        case {"mcpServers": dict(found)} | {"servers": dict(found)} | {"mcp": {"servers": dict(found)}}:
            return found
    raise SetupError(f'{file}: lists no servers. Put them in an object under "mcpServers" or "servers".')


def _name(label: str) -> str:
    name = re.sub(r"[\W_]{2,}|[^\w-]", "-", label, flags=re.ASCII).strip("-_")
    return (name if name[:1].isalpha() else f"mcp-{name}")[:32].rstrip("-_")


def _table(entry: Table, file: Path, label: str) -> Table:
    for key, shape in _SHAPES.items():
        if not isinstance(entry.get(key) or shape(), shape):
            raise SetupError(f'{file}: "{key}" of the server "{label}" must be {_KINDS[shape]}.')

    def text(value: object) -> str:
        written = value if isinstance(value, str) else json.dumps(value)
        return re.sub(r"\$\{([^{}]*)\}", lambda found: _reference(found[1], file), written)

    def texts(key: str) -> dict[str, str]:
        return {name: text(value) for name, value in (entry.get(key) or {}).items() if value is not None}

    if url := entry.get("url") or entry.get("serverUrl") or entry.get("httpUrl"):
        return {"url": text(url), "headers": texts("headers")}
    if not entry.get("command"):
        raise SetupError(f'{file}: the server "{label}" needs a command or a url.')
    command = [text(word) for word in (entry["command"], *(entry.get("args") or ()))]
    return {"command": command, "env": texts("env"), "cwd": text(entry["cwd"]) if entry.get("cwd") else None}


def _reference(inside: str, file: Path) -> str:
    """An editor's variable as its value, or as our `${NAME}`."""
    project = file.parent.parent if file.parent.name in (".vscode", ".cursor") else file.parent
    known = {
        "workspaceFolder": str(project),
        "workspaceFolderBasename": project.name,
        "userHome": str(Path.home()),
        "pathSeparator": os.sep,
        "/": os.sep,
    }
    if inside in known:
        return known[inside]
    if inside.startswith("input:"):
        return "${" + re.sub(r"\W", "_", inside.removeprefix("input:")).upper() + "}"
    name, has_default, default = inside.removeprefix("env:").partition(":-")
    return default if has_default and not os.environ.get(name) else f"${{{name}}}"
