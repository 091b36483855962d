from collections.abc import Callable
from dataclasses import dataclass, field

from bot.agent.loop import Agent
from bot.config.settings import Settings
from bot.conversations.people import People
from bot.delivery.connections import Connections
from bot.delivery.pacer import Pacer
from bot.domain.text import storable
from bot.store.database import Database


@dataclass(frozen=True, slots=True)
class Services:
    """What the parts of the engine share."""

    settings: Settings
    db: Database
    connections: Connections
    people: People
    agent: Agent
    mask: Callable[[str], str]
    now: Callable[[], float]
    pacer: Pacer = field(default_factory=Pacer)

    def clean(self, text: str) -> str:
        """Fit for the store, the model and the chat."""
        return storable(self.mask(text))
