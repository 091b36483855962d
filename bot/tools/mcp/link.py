"""What the two transports have in common."""

import asyncio
from dataclasses import dataclass, field

MOST_BYTES = 8 * 2**20
"""In one message from a server. The rest of a longer one is never held in memory."""
TOO_LARGE = f"sent an answer of more than {MOST_BYTES // 2**20} MB"


@dataclass(slots=True)
class Link:
    """What a transport knows about its connection, and the SDK does not pass on."""

    ended: asyncio.Event = field(default_factory=asyncio.Event)
    ending: str = "closed the connection"
    """Reads on from the server's name."""
    status: int | None = None
    """Of the latest HTTP answer."""

    def end(self, how: str) -> None:
        if not self.ended.is_set():
            self.ending = how
            self.ended.set()
