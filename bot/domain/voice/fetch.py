"""Why a fetch needed no card."""

LISTED_HOST = "Its host is in fetch.allow_hosts."
KNOWN_LINK = "The URL stood in a person's message or a fetched page."
