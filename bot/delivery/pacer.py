"""Shares the platforms' rate limits among all threads. Progress asks first; answers and cards only tell."""

import asyncio
from collections.abc import Sequence
from math import inf

from bot.domain.channel import Allowance

_SWEEP_FROM = 1024
_LEAST_SHARE = 3
"""An allowance this small is for one thread or channel, which one replica at a time is likely to serve."""


class Pacer:
    def __init__(self) -> None:
        self._calls: dict[Allowance, list[float]] = {}
        """When each recent call stops counting."""
        self._sweep_at = _SWEEP_FROM
        self.sharers = 1
        """The replicas among which each allowance is divided."""

    def has_room(self, allowances: Sequence[Allowance]) -> bool:
        return all(len(self._counted(allowance)) < self._share(allowance) for allowance in allowances)

    def _share(self, allowance: Allowance) -> int:
        return max(allowance.calls // self.sharers, min(allowance.calls, _LEAST_SHARE))

    def take(self, allowances: Sequence[Allowance], *, lease: bool = False) -> bool:
        """Count a call if all have room for it. A lease counts until it is released."""
        if room := self.has_room(allowances):
            self.spend(allowances, inf if lease else 0)
        return room

    def release(self, allowances: Sequence[Allowance]) -> None:
        for allowance in allowances:
            self._calls[allowance].remove(inf)
        self.spend(allowances)

    def spend(self, allowances: Sequence[Allowance], after: float = 0) -> None:
        for allowance in allowances:
            self._counted(allowance).append(_now() + after + allowance.seconds)

    def pause(self, allowances: Sequence[Allowance], seconds: float) -> None:
        """The platform has asked for a wait."""
        for allowance in allowances:
            self._counted(allowance).extend([_now() + seconds] * allowance.calls)

    def _counted(self, allowance: Allowance) -> list[float]:
        now = _now()
        if len(self._calls) > self._sweep_at:  # Every channel and thread may have one of its own.
            self._calls = {key: calls for key, calls in self._calls.items() if max(calls, default=0) > now}
            self._sweep_at = _SWEEP_FROM + 2 * len(self._calls)
        calls = self._calls[allowance] = [end for end in self._calls.get(allowance, ()) if end > now]
        return calls


def _now() -> float:
    return asyncio.get_running_loop().time()
