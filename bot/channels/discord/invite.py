"""The link that adds the bot to a server. Imports no SDK, so that set-up stays quick."""

from urllib.parse import urlencode

_BITS = {
    "add_reactions": 6,
    "view_channel": 10,
    "send_messages": 11,
    "attach_files": 15,
    "read_message_history": 16,
    "create_public_threads": 35,
    "send_messages_in_threads": 38,
}
PERMISSIONS = sum(1 << bit for bit in _BITS.values())
"""The least that the bot needs, as Discord's bit set."""


def invite_link(application_id: str) -> str:
    query = {"client_id": application_id, "scope": "bot applications.commands", "permissions": PERMISSIONS}
    return f"https://discord.com/oauth2/authorize?{urlencode(query)}"
