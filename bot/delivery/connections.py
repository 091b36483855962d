import asyncio
from collections.abc import Collection, Iterable

from bot.domain.channel import Channel
from bot.domain.errors import SetupError
from bot.domain.people import platform_of


def no_owner(owners: Iterable[str], platforms: Collection[str]) -> str | None:
    """What to tell the operator, if no owner is on one of the chat platforms. With none, any owner counts."""
    if any(not platforms or platform_of(owner) in platforms for owner in owners):
        return None
    example = f"{next(iter(platforms), 'slack')}:YOUR_USER_ID"
    return f'There is no owner to approve a call. Under [people], set owner = ["{example}"].'


class Connections:
    """The chat platforms' channels, and which of them are connected."""

    def __init__(self, channels: Iterable[Channel]) -> None:
        self.channels = {channel.platform: channel for channel in channels}
        self.online: set[str] = set()
        self.draining = False
        """Set once the process is told to stop."""
        self._all = dict(self.channels)
        self._started = {platform: asyncio.Event() for platform in self.channels}

    def attach(self, channel: Channel) -> None:
        """One that is no chat platform, and needs no connection."""
        self._all[channel.platform] = channel
        self._started.setdefault(channel.platform, asyncio.Event()).set()

    def connected(self, platform: str) -> None:
        self.online.add(platform)
        self._started[platform].set()

    def disconnected(self, platform: str) -> None:
        self.online.discard(platform)

    def of(self, key: str) -> Channel:
        """The channel of a person or place."""
        return self._all[platform_of(key)]

    def serves(self, key: str) -> bool:
        return platform_of(key) in self._all

    def reaches(self, person: str) -> bool:
        """With no chat platform, everyone in the config counts. Their posts wait for one."""
        return self.serves(person) or not self.channels

    def require_owner(self, owners: Iterable[str]) -> None:
        if problem := no_owner(owners, self.channels):
            raise SetupError(problem)

    def has_started(self, key: str) -> bool:
        return self.serves(key) and self._started[platform_of(key)].is_set()

    async def started(self, key: str) -> bool:
        """Wait for that platform's first connection. False if it is no longer in the config."""
        return self.serves(key) and await self._started[platform_of(key)].wait()
