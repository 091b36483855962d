"""`[personas.NAME]`."""

from pathlib import Path

from pydantic import Field, field_validator

from bot.config.rules import RuleSettings
from bot.config.section import Section
from bot.config.text_file import read_text
from bot.config.values import Amount, Flag, Sentence, ServedTier, Text
from bot.domain.errors import SetupError
from bot.domain.model import ThinkingChoice
from bot.domain.people import Tier


class PersonaSettings(Section):
    description: Sentence | None = None
    instructions: str = ""
    instructions_file: Path | None = None
    file_text: str = Field(default="", exclude=True)
    """What `instructions_file` held when the config was read. Not a key of the file."""
    model: Text | None = None
    """One of `[models]`."""
    thinking: ThinkingChoice | None = None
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


def with_files(name: str, persona: PersonaSettings, folder: Path) -> PersonaSettings:
    """Raises `ValueError` for a file outside the folder, also by way of a link."""
    file = persona.instructions_file
    for path in filter(None, (file, *persona.skills)):
        if not (folder / path).resolve().is_relative_to(folder.resolve()):
            raise ValueError(f"has {name}, which names {path}. Move that into the config file's folder")
    try:
        text = read_text(folder / file, "Check the path") if file else ""
    except SetupError as error:
        raise ValueError(f"has {name}, which needs {str(error).removesuffix('.')}") from None
    return persona.model_copy(update={"file_text": text.strip()})
