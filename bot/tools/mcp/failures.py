"""Says why a server did not start, or a call did not end well."""

from collections.abc import Iterable

import httpx2
from httpx2 import codes
from mcp import types
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
from pydantic import ValidationError

from bot.config.environment import Target
from bot.domain.tools import ToolCutOff, ToolFailed
from bot.tools.mcp.calls import Call
from bot.tools.mcp.http import TooLarge
from bot.tools.mcp.link import TOO_LARGE, Link

_REFUSALS = (codes.UNAUTHORIZED, codes.FORBIDDEN)


class Broken(Exception):
    """The message reads on from the server's name, and gives the cause and the fix. It is not masked."""

    def __init__(self, problem: str, last_lines: Iterable[str] = ()) -> None:
        said = " | ".join(last_lines)
        super().__init__(f"{problem} Its last output: {said}" if said else problem)
        self.problem = problem
        """Without the server's own output."""


class SessionLost(ToolFailed):
    """The server turned the call away unread, so it may go out on a new connection."""


def unreachable(error: BaseException) -> bool:
    return isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout)


def _too_large(error: MCPError) -> bool:
    return error.message == TOO_LARGE or isinstance(error.__cause__, TooLarge)


def start_failure(error: BaseException, target: Target, link: Link) -> str:
    key = f"mcp.{target.name}"
    if target.url:
        fix = f"Check that {key}.url is a streamable HTTP endpoint, and that it is up."
    else:
        fix = f"Run {key}.command by hand in {target.folder}, and check {key}.env."
    match error:
        case TimeoutError():
            speaks = "url speaks MCP" if target.url else "command speaks MCP over stdio"
            return (
                f"did not list its tools within {target.settings.start_seconds:g} s. "
                f"Check that {key}.{speaks}, or raise {key}.start_seconds."
            )
        case OSError() if not target.url:
            if not target.folder.is_dir():
                return f"could not be launched, as there is no folder {target.folder}. Change {key}.cwd."
            return (
                f"could not be launched ({error.strerror}). The first item of {key}.command must be "
                f"one program, without arguments, on the PATH or relative to {target.folder}."
            )
        case MCPError() if link.status in _REFUSALS:
            return f"refused access (HTTP {link.status}). Check {key}.headers, or set {key}.sign_in."
        case MCPError() if link.status and codes.is_error(link.status):
            return f"answered HTTP {link.status}. {fix}"
        case ConnectionClosedError() if unreachable(error):
            return f"cannot be reached ({error.__cause__!r}). {fix}"
        case MCPError() if _too_large(error):
            return f"{TOO_LARGE}. Have it list its tools in pages."
        case ConnectionClosedError():
            return f"{link.ending} before it listed its tools. {fix}"
        case _:
            return f"failed ({type(error).__name__}: {error}). {fix}"


def call_failure(
    error: MCPError | TimeoutError | ValidationError, call: Call, target: Target, link: Link
) -> ToolFailed | ToolCutOff:
    server, status = f"The server {target.name}", call.status or codes.OK
    match error:
        case TimeoutError():
            seconds = target.settings.timeout_seconds
            return ToolCutOff(f"{server} did not answer within {seconds:g} s, and was told to stop.")
        case SessionNotFoundError():
            return SessionLost(f"Not run: the server {target.name} has restarted. Try again.")
        case ConnectionClosedError() if unreachable(error) and call.status is None:
            return ToolFailed(f"Not run: the server {target.name} cannot be reached. Try again later.")
        case MCPError() if _too_large(error):
            return ToolCutOff(f"{server} {TOO_LARGE}. Ask for less.")
        case ConnectionClosedError():
            return ToolCutOff(f"{server} {link.ending}.")
        # PARSE_ERROR is how the SDK reports an answer that it could not read.
        case ValidationError() | MCPError(code=types.PARSE_ERROR):
            return ToolCutOff(f"{server} sent an unreadable answer.")
        case _ if codes.is_server_error(status) or status == codes.ACCEPTED:
            # A gateway that gives up says nothing of what the server behind it did.
            return ToolCutOff(f"{server} answered HTTP {status}, with no result.")
        case _ if codes.is_error(status):
            return ToolFailed(f"{server} refused the call with HTTP {status}: {error.message}")
        case _:
            return ToolFailed(error.message)
