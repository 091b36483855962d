"""`!console`, in Markdown, and the console's refusals, in plain text."""

from collections.abc import Iterable

from bot.domain.people import Tier
from bot.domain.voice.words import at_least

OFF = "The web console is off. An operator turns it on with an `[http]` section in the config."
SENT = "I have sent a sign-in link to your DMs."
BY_SLASH_COMMAND = "Guests get no DMs. Use `/threadhand console`, and only you will see the link."

SIGNED_OUT = "You are not signed in."
LINK_SPENT = "This link has been used, has expired, or was replaced by a newer one."
STALE_FORM = "This form is from another session. Reload the page, and send it again."
FROM_ELSEWHERE = "This form came from another site, so nothing was done."
NO_DATABASE = "The database cannot be used just now, and nothing was stored. Try again."
NOT_YOUR_SCHEDULE = (
    "Only its person or an admin can change it, and starting it takes a tier as high as its own."
)


def link(url: str, minutes: int) -> str:
    return f"[Sign in to the console]({url}). The link works once, for {minutes} minutes. Do not pass it on."


def takes(tier: Tier) -> str:
    return f"This takes {at_least(tier)}."


def empty(field: str) -> str:
    return f"The {field} is empty. Write something first."


def too_long(field: str, longest: int) -> str:
    return f"The {field} has more than {longest:,} characters. Shorten it."


def one_of(field: str, choices: Iterable[object]) -> str:
    return f"For {field}, choose one of: {', '.join(map(str, choices))}."
