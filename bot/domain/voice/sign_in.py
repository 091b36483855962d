"""About people's own accounts at MCP servers."""

from collections.abc import Iterable, Sequence

from bot.domain.voice.words import code, count, plain, some

SIGN_IN = "Sign in"
ENTER_CODE = "Enter code"
CANCEL = "Cancel"
SIGNED_IN = "Signed in."
CANCELLED = "Cancelled."
HOW = (
    f"Press **{SIGN_IN}** for a link that only you see. It ends on a page with a code: "
    f"give me that with **{ENTER_CODE}**, and I will go on."
)
NO_CODE_YET = f"No code is waiting. Press **{SIGN_IN}**, and follow the new link to its end."
TOO_MANY_TRIES = f"That is not the code, and it was the last try. Press **{SIGN_IN}** to start again."
NO_SERVERS = "No tool here needs your own sign-in."
SENT_TO_DM = "I have answered in your DM."
USAGE = "`!connections allow NAME`, `!connections disallow NAME` or `!connections disconnect NAME`"
OWN_DM = "Your own DM is always allowed. Say this in the channel that you mean."

# Pages, in plain text.
_AGAIN = f"Press {SIGN_IN} in the chat for a new link."
LINK_SPENT = f"This link has been used, or has expired. {_AGAIN}"
DECLINED = f"Access was not granted, so nothing was connected. {_AGAIN}"
FAILED = f"The sign-in failed, and nothing was connected. The operator finds the cause in the log. {_AGAIN}"
UNAVAILABLE = "The service is not answering. Open this link again in a while."


def page_title(server: str) -> str:
    return f"Sign in to {server}"


def only_for(name: str, person: str) -> str:
    return (
        f"This lets Threadhand use your account for requests by {name} ({person}). "
        "If that is not you, close this page."
    )


def bring_code(name: str, minutes: int) -> str:
    return (
        f"Within {minutes} minutes, press {ENTER_CODE} in the chat, and type this. Tell it to nobody: "
        f"with it, {name} gets the use of your account. If that is not you, close this page."
    )


def card(name: str, server: str, rest: str) -> str:
    return f"**{plain(name)}, this needs your own account at {code(server)}.**\n\n{rest}"


def link(server: str, url: str, minutes: int) -> str:
    return (
        f"[Sign in to {plain(server)}]({url})\n\n"
        f"The link works once, for {minutes} minutes. Do not pass it on."
    )


def wrong_code(left: int) -> str:
    return f"That is not the code on the page. You can try {count(left, 'more time')}."


def stays_in_dm(server: str) -> str:
    return (
        f"What your own account at {code(server)} shows stays in your DM. "
        f"To use it where others here can read along, say `!connections allow {server}`."
    )


def connection(server: str, places: Sequence[str], *, signed_in: bool) -> str:
    where = some(["your DM", *map(code, places)], 6)
    return f"- {code(server)}: {'signed in' if signed_in else 'not signed in'}. For use in {where}."


def connections(lines: Iterable[str]) -> str:
    return "\n".join(["**Your accounts**", *lines, f"\nAsk me to sign you in, or say {USAGE}."])


def usage(servers: Iterable[str]) -> str:
    return f"Say {USAGE}. NAME is one of {', '.join(map(code, servers))}."


def allowed(name: str, server: str) -> str:
    return (
        f"{plain(name)}'s requests here may now use their account at {code(server)}. Everyone who can read "
        f"this channel will see the results. `!connections disallow {server}` ends that."
    )


def disallowed(name: str, server: str) -> str:
    return f"{plain(name)}'s account at {code(server)} is no longer used here."


def shared_by_operator(server: str) -> str:
    return f"The operator allows {code(server)} here. `!connections disconnect {server}` signs you out."


def not_signed_in(server: str) -> str:
    return f"You are not signed in to {code(server)}."


def disconnected(server: str, *, revoked: bool) -> str:
    rest = "and it has revoked them" if revoked else "but could not revoke them. Remove Threadhand there too"
    return f"I have deleted your tokens for {code(server)}, {rest}."
