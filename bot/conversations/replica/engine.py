"""The engine, as one replica of several."""

import asyncio
from pathlib import Path

from bot.conversations.engine import Engine
from bot.conversations.replica.budgets import SharedLedger
from bot.conversations.replica.election import GatewayElection
from bot.conversations.replica.member import Member
from bot.conversations.replica.runner import SharedRunner
from bot.conversations.running.runner import Runner
from bot.conversations.services import Services
from bot.delivery.sender import Sender
from bot.delivery.shared_sender import SharedSender
from bot.domain.channel import Channel
from bot.domain.gateway import Exclusive


class Replica(Engine):
    def __init__(self, services: Services, config: Path | None = None) -> None:
        self._member = Member(services, self._on_lapse)
        self._elections: dict[str, GatewayElection] = {}
        super().__init__(services, config)
        services.budgets.ledger = ledger = SharedLedger(services.db, services.budgets, self._member.id)
        self._busy.append(ledger.workers)

    def _new_runner(self) -> Runner:
        return SharedRunner(self._services, self._signs, self._member)

    def _new_sender(self) -> Sender:
        s, member = self._services, self._member
        return SharedSender(
            s.db, s.connections, s.pacer, s.settings.data_dir, s.now, member.id, member.reaches
        )

    async def recover(self) -> None:
        await self._member.join()
        await super().recover()

    async def run_channel(self, channel: Channel) -> None:
        if isinstance(channel, Exclusive):
            election = GatewayElection(self._services, self._member, channel.platform)
            channel.share(self._elections.setdefault(channel.platform, election))
        await super().run_channel(channel)

    def connected(self, platform: str) -> None:
        super().connected(platform)
        self._member.cut_off.discard(platform)
        self._member.poll()  # For the work that it left while it was cut off.
        if election := self._elections.get(platform):
            election.connected()

    def disconnected(self, platform: str) -> None:
        super().disconnected(platform)
        # A replica can work without a gateway, so there the election says whether it is cut off.
        if platform not in self._elections:
            self._member.cut_off.add(platform)

    def _on_lapse(self) -> None:
        """It may have been sent events that it never stored, and opened cards that nobody else heard of."""
        for platform in self._catch_up.listening:
            self._catch_up.gap(platform)
        self._upkeep.cards_changed()

    async def drain(self, seconds: float) -> None:
        self._member.draining = self._runner.draining = True
        await asyncio.gather(*(election.hand_over() for election in self._elections.values()))
        await super().drain(seconds)

    async def close(self) -> None:
        await super().close()
        await self._member.leave()
