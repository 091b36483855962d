from collections.abc import Callable
from dataclasses import dataclass, field

from bot.agent.loop import Agent
from bot.config.settings import Settings
from bot.conversations.budgets import Budgets
from bot.conversations.people import People
from bot.delivery.connections import Connections
from bot.delivery.pacer import Pacer
from bot.domain.text import storable
from bot.policy import Policy
from bot.store.database import Database


@dataclass(slots=True)
class Services:
    """What the parts of the engine share. A reload replaces `settings`, `people` and `policy`."""

    settings: Settings
    db: Database
    connections: Connections
    agent: Agent
    budgets: Budgets
    mask: Callable[[str], str]
    now: Callable[[], float]
    pacer: Pacer = field(default_factory=Pacer)
    people: People = field(init=False)
    policy: Policy = field(init=False)

    def __post_init__(self) -> None:
        self.adopt(self.settings)

    def adopt(self, settings: Settings) -> None:
        self.settings, self.people, self.policy = (
            settings,
            People(settings, self.connections),
            Policy(settings),
        )

    def clean(self, text: str) -> str:
        """Fit for the store, the model and the chat."""
        return storable(self.mask(text))
