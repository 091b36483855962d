"""An event loop that jumps to its next timer instead of waiting for it."""

import asyncio
import selectors


class _Jumping(selectors.SelectSelector):
    time = 0.0

    def select(self, timeout=None):
        if timeout is None:
            raise RuntimeError("Every task waits, and no timer is set")
        self.time += timeout
        return []


class VirtualLoop(asyncio.SelectorEventLoop):
    def __init__(self):
        self._jumping = _Jumping()
        super().__init__(self._jumping)

    def time(self):
        return self._jumping.time
