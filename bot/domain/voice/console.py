"""`!console`."""

OFF = "The web console is off. An operator turns it on with an `[http]` section in the config."
SENT = "I have sent a sign-in link to your DMs."
BY_SLASH_COMMAND = "Guests get no DMs. Use `/threadhand console`, and only you will see the link."


def link(url: str, minutes: int) -> str:
    return f"[Sign in to the console]({url}). The link works once, for {minutes} minutes. Do not pass it on."
