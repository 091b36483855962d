"""The agent pane's status, which shows a spinner and Slack's own stop button."""

from collections.abc import Callable

from bot.channels.slack.api import Api
from bot.channels.slack.chores import Chores
from bot.domain.people import Thread, id_of

PATIENCE_SECONDS = 120
INHERITED_SECONDS = 120
"""For so long after a start, a post may end a turn whose status an earlier process set."""


class Sessions:
    """Sent in the background, so that no answer waits for a status or fails with it."""

    def __init__(self, api: Api, chores: Chores, now: Callable[[], float], *, enabled: bool) -> None:
        self._api = api
        self._chores = chores
        self._now = now
        self.enabled = enabled
        self._started = now()
        self._busy: set[Thread] = set()
        self._sending: set[Thread] = set()

    def busy(self, thread: Thread) -> None:
        if self.enabled and thread.id and thread not in self._busy:
            self._busy.add(thread)
            self._send(thread)

    def idle(self, thread: Thread) -> None:
        if thread in self._busy or self._now() < self._started + INHERITED_SECONDS:
            self.reset(thread)

    def reset(self, thread: Thread) -> None:
        """Clear the status, whoever set it."""
        if self.enabled and thread.id:
            self._busy.discard(thread)
            self._send(thread)

    def _send(self, thread: Thread) -> None:
        if thread not in self._sending:
            self._sending.add(thread)
            self._chores.start("session status", self._catch_up(thread))

    async def _catch_up(self, thread: Thread) -> None:
        """One call at a time, so that a slow "processing" cannot overtake the "active" after it."""
        shown = ""
        try:
            while shown != (status := "processing" if thread in self._busy else "active"):
                where = {"channel_id": id_of(thread.place), "thread_ts": thread.id}
                await self._api.call_patiently(
                    PATIENCE_SECONDS, "agents.sessions.setStatus", **where, status=status
                )
                shown = status
        finally:
            self._sending.discard(thread)
