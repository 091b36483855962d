"""`[personas.NAME]`."""

from pathlib import Path
from typing import Literal

from pydantic import Field, field_validator

from bot.config.rules import RuleSettings
from bot.config.section import Section
from bot.config.values import Amount, Flag, Sentence, ServedTier, Text
from bot.domain.model import Thinking
from bot.domain.people import Tier


class PersonaSettings(Section):
    description: Sentence | None = None
    instructions: str = ""
    instructions_file: Path | None = None
    file_text: str = Field(default="", exclude=True)
    """What `instructions_file` held when the config was read. Not a key of the file."""
    model: Text | None = None
    """One of `[models]`."""
    thinking: Thinking | Literal["auto"] | None = None
    tools: tuple[Text, ...] | None = None
    servers: tuple[Text, ...] | None = None
    rules: tuple[RuleSettings, ...] = ()
    skills: tuple[Path, ...] = ()
    memory: Flag = True
    dollars_per_day: Amount | None = None
    lasting_workspace: Flag = False
    tier: ServedTier = Tier.GUEST
    """Who may choose or address it, where it is not the default."""

    @field_validator("rules")
    @classmethod
    def _only_narrow(cls, rules: tuple[RuleSettings, ...]) -> tuple[RuleSettings, ...]:
        if any(rule.then == "allow" for rule in rules):
            raise ValueError('may only hold or refuse. Move then = "allow" to the top-level [[rules]]')
        return rules


PLAIN = PersonaSettings()
"""What answers where no persona is set."""
