import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from bot.config.settings import Settings
from bot.conversations.budgets import Budgets
from bot.conversations.feature import Command, Feature
from bot.conversations.people import People
from bot.delivery.connections import Connections
from bot.delivery.pacer import Pacer
from bot.domain.events import Event
from bot.domain.text import storable
from bot.policy import Policy
from bot.providers.models import Models
from bot.store.database import Database
from bot.store.signals import Notice
from bot.tools.toolbox import Toolbox

log = logging.getLogger(__name__)


@dataclass(slots=True)
class Services:
    """What the parts of the engine share. A reload replaces `settings`, `people` and `policy`."""

    settings: Settings
    env: Mapping[str, str]
    db: Database
    connections: Connections
    models: Models
    budgets: Budgets
    mask: Callable[[str], str]
    now: Callable[[], float]
    features: Sequence[Feature]
    commands: Mapping[str, Command]
    toolbox: Toolbox = field(default_factory=Toolbox)
    pacer: Pacer = field(default_factory=Pacer)
    observers: list[Callable[[Event], None]] = field(default_factory=list)
    """Called on the event loop, so they must not block."""
    health: dict[str, Callable[[], str | None]] = field(default_factory=dict)
    """By a name such as `mcp.tracker`: what is wrong with it just now, with no secret in it."""
    people: People = field(init=False)
    policy: Policy = field(init=False)
    _listeners: dict[str, list[Callable[[str], None]]] = field(default_factory=dict)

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

    def observe(self, event: Callable[[], Event]) -> None:
        """The event is made only if someone wants it."""
        if self.observers:
            happened = event()
            for observer in self.observers:
                try:
                    observer(happened)
                except Exception:
                    log.exception("An observer failed")

    @contextmanager
    def listening(self, topic: str, listener: Callable[[str], None]) -> Iterator[None]:
        """For the text of each `Notice` on that topic."""
        listeners = self._listeners.setdefault(topic, [])
        listeners.append(listener)
        try:
            yield
        finally:
            listeners.remove(listener)
            if not listeners:
                del self._listeners[topic]

    def hear(self, notice: Notice) -> None:
        for listener in self._listeners.get(notice.topic, ()):
            listener(notice.text)
