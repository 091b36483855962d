"""For a platform that sends all its events down one connection, which only one replica should hold."""

from collections.abc import Awaitable, Callable
from typing import NoReturn, Protocol, runtime_checkable

Job = Callable[[], Awaitable[NoReturn]]


class Election(Protocol):
    """The replicas, as an adapter sees them."""

    async def take_turns(self, listen: Callable[[], Awaitable[None]], stand_by: Job) -> NoReturn:
        """Runs `listen` while this replica is the holder, and `stand_by` while it is not.

        `listen` returns to let another replica try.
        """

    def reaches(self, reached: bool) -> None:
        """While standing by: whether posts and look-ups work."""

    def places_changed(self) -> None:
        """While listening: what the others know of channels or roles is out of date."""

    async def until_places_change(self, seconds: float) -> bool:
        """While standing by: since the last call, and for at most that long. Returns whether they did."""


@runtime_checkable
class Exclusive(Protocol):
    def share(self, election: Election) -> None:
        """Called before `Channel.run`."""
