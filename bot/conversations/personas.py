"""Which persona answers, and the agent that it makes."""

import re
from collections.abc import Callable
from functools import lru_cache

from bot.agent.loop import Agent
from bot.config.personas import PLAIN, PersonaSettings
from bot.config.settings import Settings
from bot.conversations.services import Services
from bot.domain.bounds import Bounds
from bot.domain.model import ThinkingChoice
from bot.domain.people import Tier
from bot.providers.models import PricedModel
from bot.store.conversations import Conversation
from bot.tools.catalog import Catalog
from bot.tools.executor import Executor
from bot.tools.skills import NO_SKILLS, Skills, find_skills
from bot.tools.tool import Offer, digest
from bot.tools.toolbox import Selection, Viewer
from bot.tools.workspace import Workspace

RESULT_LENGTH = 20_000
"""The most characters of one tool result that the model gets at once. Less in a small window."""
_ADDRESSED = re.compile(r"\s*(?:@([\w-]+)\b|([\w-]+)\s*[:,])")


def default(settings: Settings, place: str) -> str:
    """Empty for none."""
    here = settings.places.get(place)
    return (here and here.persona) or settings.persona or ""


def allowed(settings: Settings, place: str, tier: Tier = Tier.OWNER) -> list[str]:
    here, usual = settings.places.get(place), default(settings, place)
    return [
        name
        for name, persona in settings.personas.items()
        if name == usual or (tier >= persona.tier and (not here or here.admits(name)))
    ]


def of(settings: Settings, conversation: Conversation) -> str:
    chosen, place = conversation.choices.persona, conversation.place
    return chosen if chosen and chosen in allowed(settings, place) else default(settings, place)


def addressed(text: str) -> str:
    """The word that it opens with, if that is written as a name. It need not be a persona's."""
    found = _ADDRESSED.match(text)
    return (found[1] or found[2]).lower() if found else ""


def answering(settings: Settings, conversation: Conversation, tier: Tier, bounds: Bounds, text: str) -> str:
    """The one that the request names, if its speaker may choose that. Or else the conversation's own."""
    if not settings.personas:
        return ""
    named = bounds.persona or (addressed(text) if bounds.floor else "")  # Untrusted text chooses nothing.
    return named if named in allowed(settings, conversation.place, tier) else of(settings, conversation)


def is_barred(settings: Settings, name: str | None, place: str, tier: Tier) -> bool:
    """Nobody watches a task, so it must not go on as another persona, which may have more tools."""
    return bool(name) and name not in allowed(settings, place, tier)


def settings_of(settings: Settings, name: str) -> PersonaSettings:
    return settings.personas.get(name, PLAIN)


def workspace(settings: Settings, conversation: Conversation, name: str) -> Workspace:
    lasting = (
        f"{name}-{digest(conversation.place)[:16]}" if settings_of(settings, name).lasting_workspace else None
    )
    return Workspace(
        settings.data_dir,
        conversation.id,
        conversation.era_from,
        lasting,
        settings.workspace,
        settings.folder,
    )


def skills(settings: Settings, name: str) -> Skills:
    folders = (*settings.skills, *settings_of(settings, name).skills)
    return find_skills(settings.folder, folders) if folders else NO_SKILLS


def model(services: Services, conversation: Conversation, name: str) -> PricedModel:
    settings, chosen = services.settings, conversation.choices.model
    return services.models[chosen if chosen in settings.models else settings_of(settings, name).model]


def thinking(settings: Settings, conversation: Conversation, name: str) -> ThinkingChoice | None:
    return conversation.choices.thinking or settings_of(settings, name).thinking or settings.thinking.level


def selection(
    settings: Settings, name: str, offers: frozenset[Offer], *lists: tuple[str, ...] | None
) -> Selection:
    """`lists` are patterns that narrow the persona's own tools further."""
    persona = settings_of(settings, name)
    offers |= {Offer.ALWAYS, Offer.MEMORY} if settings.remembers(persona) else {Offer.ALWAYS}
    patterns = tuple(listed for listed in (persona.tools, *lists) if listed is not None)
    return Selection(offers, patterns, persona.servers, settings.limits.listed_tools)


def catalog(
    services: Services,
    name: str,
    offers: frozenset[Offer],
    *lists: tuple[str, ...] | None,
    viewer: Viewer | None = None,
) -> Catalog:
    return services.toolbox.catalog(selection(services.settings, name, offers, *lists), viewer)


def agent(services: Services, name: str, model: PricedModel, catalog: Catalog, skills: Skills) -> Agent:
    settings, persona = services.settings, settings_of(services.settings, name)
    parts = (
        catalog.instructions,
        settings.instructions,
        name and f"Here you are the persona {name}. Earlier answers may be those of other personas.",
        persona.instructions,
        persona.file_text,
        skills.prompt,
    )
    instructions = "\n\n".join(filter(None, parts))
    return _agent(model, catalog, instructions, services.mask, settings.limits.steps_per_turn)


@lru_cache(maxsize=64)
def _agent(
    model: PricedModel, catalog: Catalog, instructions: str, mask: Callable[[str], str], steps: int
) -> Agent:
    length = max(1000, min(RESULT_LENGTH, model.window // 2))
    return Agent(model, Executor(catalog, mask, length), mask(instructions), steps)
